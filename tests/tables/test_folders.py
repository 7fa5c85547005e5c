"""Folders and lists of files, with Hive's partitions."""

import datetime

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pytest

import mixcode

NULL = "__HIVE_DEFAULT_PARTITION__"


def put(folder, name, table):
    (path := folder / name).parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(mixcode.compress_table(pa.table(table), 0))
    return path


@pytest.fixture
def months(tmp_path):
    for month in 10, 2, 1:
        put(tmp_path, f"year=2027/month={month}/part.mix", {"x": [month, -month]})
    (tmp_path / "_SUCCESS").touch()
    put(tmp_path, "_temporary/part.mix", {"x": [0]})
    return tmp_path


def test_a_folder_or_a_list_is_one_table(months):
    expected = pa.table(
        {"x": [1, -1, 2, -2, 10, -10], "year": [2027] * 6, "month": [1, 1, 2, 2, 10, 10]}
    )
    assert mixcode.decompress_table(months).equals(expected)
    assert mixcode.decompress_table(months / "year=2027").equals(expected.drop_columns("year"))
    listed = [str(months / "year=2027/month=10/part.mix"), months / "year=2027/month=1"]
    assert mixcode.decompress_table(listed).equals(expected.take([4, 5, 0, 1]))
    found = mixcode.decompress_table(
        months, ["month"], slice(3, None), filter=pc.field("month") < 9
    )
    assert found.to_pydict() == {"month": [2]}


def test_partitions_are_pruned_unopened_and_errors_name_the_file(months):
    path = months / "year=2027/month=2/part.mix"
    blob, other = path.read_bytes(), mixcode.compress_table(pa.table({"y": [1]}), 0)
    end = blob.rindex(b"\x89MIX")
    for wrong in b"", b"text", blob[:-1], blob[: end - 1] + b"?" + blob[end:], other:
        path.write_bytes(wrong)
        found = mixcode.decompress_table(months, ["x"], filter=pc.field("month") != 2)
        assert found["x"].to_pylist() == [1, -1, 10, -10]
        with pytest.raises(mixcode.MixcodeError, match=r"^[^:]*month=2/part.mix: [^/]*$"):
            mixcode.decompress_table(months)


@pytest.mark.parametrize(
    "values",
    [
        {"-3": -3, "12": 12, NULL: None},
        {"007": "007", "8": "8"},
        {"+1": "+1", "0x10": "0x10", "1e3": "1e3"},
        {str(2**64 - 1): 2**64 - 1},
        {"2027-01-02": datetime.date(2027, 1, 2)},
        {"2027-01-02%2003%3A04%3A05.000006": datetime.datetime(2027, 1, 2, 3, 4, 5, 6)},
        {"false": False, "true": True},
        {
            "": "",
            "..%2F..%2Fx": "../../x",
            "a=b": "a=b",
            "50%": "50%",
            "%C3%A9 é+": "é é+",
            NULL: None,
        },
    ],
)
def test_partitions_keep_their_values(tmp_path, values):
    for number, text in enumerate(values):
        put(tmp_path, f"_a%20key={text}/t", {"n": [number]})
    found = mixcode.decompress_table(tmp_path).sort_by("n")["_a key"]
    assert repr(found.to_pylist()) == repr(list(values.values()))
    for number, value in enumerate(found):
        test = pc.field("_a key") == value if value.is_valid else pc.field("_a key").is_null()
        assert mixcode.decompress_table(tmp_path, filter=test)["n"].to_pylist() == [number]


def test_the_files_know_best(tmp_path):
    frame = pd.DataFrame({"zip": ["10001"], "kind": pd.Categorical(["a"]), "day": [1.5]})
    put(tmp_path, "zip=10001/day=1/t", pa.table(frame).drop_columns("zip"))
    put(tmp_path, "zip=10002/t", {"kind": ["b"], "day": pa.nulls(1)})
    found = mixcode.decompress_table(tmp_path)
    assert found.to_pydict() == {"kind": ["a", "b"], "day": [1.5, None], "zip": ["10001", "10002"]}
    assert found.to_pandas()["zip"].tolist() == ["10001", "10002"]


@pytest.mark.parametrize("rows, more", [(3, 0), (3, 300), (70_000, 0)])  # plain, stacked, bounded
def test_columns_are_matched_by_name(tmp_path, rows, more):
    columns = {"x": np.arange(rows), "y": np.arange(rows) + 10**6, "z": ["a"] * rows}
    table = pa.table(columns | {f"c{n}": [n] * rows for n in range(more)})
    put(tmp_path, "a", table)
    put(tmp_path, "b", table.select([*range(1, table.num_columns), 0]))
    assert mixcode.decompress_table(tmp_path).equals(pa.concat_tables([table] * 2))
    found = mixcode.decompress_table(tmp_path, ["y"], filter=pc.field("x") == 2)
    assert found.to_pydict() == {"y": [10**6 + 2] * 2}


def test_a_column_that_starts_empty_takes_a_later_type(tmp_path):
    for name, values in {"a": [None], "b": [None], "c": ["text"], "d": [None]}.items():
        put(tmp_path, name, {"x": [1], "note": values})
    found = mixcode.decompress_table(tmp_path, filter=pc.field("x") == 1)
    assert found["note"].equals(pa.chunked_array([[None, None, "text", None]]))
    (tmp_path / "b").write_bytes(b"text")
    with pytest.raises(mixcode.FormatError, match="/b: "):
        mixcode.decompress_table(tmp_path)


def test_what_is_no_data_set_is_refused(tmp_path):
    for source in tmp_path, []:
        with pytest.raises(mixcode.ArgumentError, match="no file"):
            mixcode.decompress_table(source)
    path = put(tmp_path, "k=%E9/t", {"x": [1]})
    with pytest.raises(mixcode.ArgumentTypeError, match="must hold paths"):
        mixcode.decompress_table([path.read_bytes()])
    with pytest.raises(mixcode.ArgumentTypeError, match="a list of paths"):
        mixcode.decompress_table(tmp_path.rglob("t"))
    with pytest.raises(mixcode.ArgumentError, match="UTF-8"):
        mixcode.decompress_table(tmp_path)
    (tmp_path / "loop").symlink_to(tmp_path)
    with pytest.raises(OSError, match="links"):
        mixcode.decompress_table(tmp_path)
