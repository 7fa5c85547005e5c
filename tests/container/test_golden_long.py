"""Long files, bare bits and Zarr stores that earlier versions wrote still decode."""

import pytest
from goldens import FOLDER, digests
from long_goldens import LONG, digest

FILES = [(folder, name) for folder in sorted(FOLDER.glob("*/long")) for name in digests(folder)]


def test_every_case_has_a_golden_file_and_each_file_a_digest():
    assert {name for _, name in FILES} == set(LONG)
    paths = set(FOLDER.glob("*/long/*")) - set(FOLDER.glob("*/long/digests.json"))
    assert paths == {folder / f"{name}{LONG[name].suffix}" for folder, name in FILES}


@pytest.mark.parametrize(
    ("folder", "name"), FILES, ids=[f"{folder.parent.name}-{name}" for folder, name in FILES]
)
def test_a_long_golden_file_decodes(folder, name):
    case = LONG[name]
    blob = (folder / f"{name}{case.suffix}").read_bytes()
    assert digest(case.read(blob)) == digests(folder)[name]
