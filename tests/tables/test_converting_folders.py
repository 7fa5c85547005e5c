"""The command on a partitioned data set, both ways."""

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from table_samples import run

import mixcode

TABLE = pa.table(
    {"x": range(5), "key": ["007", "../../up", None, "a b/é=%", ""], "n": [1, 1, 2, 2, 3]}
)


def contents(folder):
    return {p.relative_to(folder): p.is_file() and p.read_bytes() for p in folder.rglob("*")}


@pytest.fixture
def folder(tmp_path):
    pq.write_to_dataset(TABLE, tmp_path / "a", ["key", "n"])
    (tmp_path / "a/key=007").chmod(0o700)
    return tmp_path


def test_there_and_back(folder):
    before = contents(folder / "a")
    (folder / "c").mkdir(0o700)
    assert run(folder, "--table", "-0", "a/", "-o", "b/").returncode == 0
    assert mixcode.decompress_table(folder / "b").sort_by("x").equals(TABLE)
    assert run(folder, "-d", "b", "-o", "c").returncode == 0
    assert pq.read_table(folder / "c").equals(pq.read_table(folder / "a"))
    assert contents(folder / "c").keys() == before.keys() and contents(folder / "a") == before
    assert sorted(path.name for path in folder.iterdir()) == ["a", "b", "c"]
    assert not any((folder / name).stat().st_mode & 0o77 for name in ("c", "c/key=007"))


def test_a_refusal_or_a_failure_changes_nothing(folder):
    (folder / "a/zz.txt").write_text("notes")
    (folder / "used").mkdir()
    (folder / "used/kept.mix").write_bytes(mixcode.compress(b"bytes", 0))
    (folder / "link").symlink_to("a")
    before = contents(folder)
    for arguments, cause in {
        "--table -0 a -o b": b"zz.txt: is neither",
        "--table -f a -o used": b"in use",
        "--table -f a -o link/inner": b"within itself",
        "-d --rm used -o b": b"--rm",
        "-d used -o b": b"kept.mix: is not a table",
    }.items():
        result = run(folder, *arguments.split())
        assert result.returncode == 1 and cause in result.stderr and contents(folder) == before


def test_it_says_what_it_leaves_out(folder):
    (folder / "a/key=007/_old.parquet").touch()
    done = run(folder, "--table", "-0", "a", "-o", "b")
    assert done.returncode == 0 and b"left out: 1, such as a/key=007/_old.parquet" in done.stderr
