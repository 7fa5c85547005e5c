"""Files that earlier versions wrote still decode: a change to any prediction fails here."""

import pytest
from goldens import FOLDER, GOLDEN, digest, digests, read

FILES = [(folder.name, name) for folder in sorted(FOLDER.iterdir()) for name in digests(folder)]


def test_every_sample_has_a_golden_file_and_each_file_a_digest():
    assert {name for _, name in FILES} == set(GOLDEN)
    assert sorted(FILES) == sorted((path.parent.name, path.stem) for path in FOLDER.glob("*/*.mix"))


@pytest.mark.parametrize(("version", "name"), FILES)
def test_a_golden_file_decodes(version, name):
    blob = (FOLDER / version / f"{name}.mix").read_bytes()
    assert digest(read(name, blob)) == digests(FOLDER / version)[name]
