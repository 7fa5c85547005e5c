"""Files that earlier versions wrote still decode: a change to any prediction fails here."""

import pytest
from goldens import FOLDER, digest, digests
from samples import restore

FILES = [(folder.name, name) for folder in sorted(FOLDER.iterdir()) for name in digests(folder)]


def test_every_golden_file_has_a_digest():
    assert FILES
    assert sorted(FILES) == sorted((path.parent.name, path.stem) for path in FOLDER.glob("*/*.mix"))


@pytest.mark.parametrize(("version", "name"), FILES)
def test_a_golden_file_decodes(version, name):
    blob = (FOLDER / version / f"{name}.mix").read_bytes()
    assert digest(restore(blob)) == digests(FOLDER / version)[name]
