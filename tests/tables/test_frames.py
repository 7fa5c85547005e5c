"""What pandas and Polars bring: shared memory, indexes and categories."""

import io

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from table_samples import run

import mixcode

FRAME = pd.DataFrame({"a": np.arange(100)}, index=pd.RangeIndex(5000, 5200, 2, name="id"))


def written(parts, schema):
    with mixcode.open_table(file := io.BytesIO(), "w", schema=schema) as writer:
        for part in parts:
            writer.write(part)
    return mixcode.decompress_table(file.getvalue())


def test_a_buffer_may_be_filled_anew_after_each_write():
    buffer = np.zeros(2, np.int64)

    def parts():
        for value in range(3):
            buffer[:] = value
            yield pa.table({"a": buffer, "b": pa.FixedSizeListArray.from_arrays(buffer, 1)})

    table = written(parts(), next(parts()).schema)
    assert table["a"].to_pylist() == [0, 0, 1, 1, 2, 2]
    assert table["b"].to_pylist() == [[0], [0], [1], [1], [2], [2]]


@pytest.mark.parametrize("kind", [pa.string(), pa.large_string(), pa.string_view()])
def test_text_that_is_not_utf_8_comes_back(kind):
    table = pa.table({"a": pa.array([b"caf\xe9", b"a"] * 9).view(pa.string()).cast(kind)})
    assert mixcode.decompress_table(mixcode.compress_table(table)).equals(table)


@pytest.mark.parametrize("rows", [slice(10, 13), slice(None, None, -1), slice(-9, None, 4)])
def test_a_slice_keeps_its_labels(rows):
    part = mixcode.decompress_table(mixcode.compress_table(FRAME), rows=rows).to_pandas()
    pd.testing.assert_frame_equal(part, FRAME.iloc[rows])


@pytest.mark.parametrize("preserve_index", [None, True])
def test_parts_keep_their_labels(preserve_index):
    schema = pa.Schema.from_pandas(FRAME, preserve_index=preserve_index)
    pd.testing.assert_frame_equal(written([FRAME[:30], FRAME[30:]], schema).to_pandas(), FRAME)


def test_labels_are_dropped_only_when_the_schema_says_so():
    plain = FRAME.reset_index(drop=True)
    odd = plain[plain.a % 3 == 1][::-1]
    for parts in [FRAME[:30], FRAME[30:]], [plain, odd]:
        with pytest.raises(mixcode.ArgumentError, match="preserve_index=True"):
            written(parts, pa.Schema.from_pandas(parts[0]))
    assert len(written([plain, plain], pa.Schema.from_pandas(plain))) == 200
    assert len(written([odd], pa.Schema.from_pandas(plain, preserve_index=False))) == 33


def test_the_command_writes_categories_in_every_format(tmp_path):
    frames = [pl.DataFrame({"a": [name] * 2}, {"a": pl.Enum([name])}) for name in "xy"]
    parts = [pa.table(frame).replace_schema_metadata() for frame in frames]
    schema = pa.schema({"a": parts[0].schema[0].type})
    with mixcode.open_table(tmp_path / "t.mix", "w", schema=schema) as writer:
        for part in parts:
            writer.write(part)
    for name, read in ("t.arrow", pl.read_ipc), ("t.parquet", pl.read_parquet):
        assert run(tmp_path, "-d", "t.mix", "-o", name).stderr == b""
        assert read(tmp_path / name)["a"].to_list() == list("xxyy")


def test_the_command_keeps_a_footers_metadata_and_names_a_bad_page(tmp_path):
    table = pa.table({"a": range(999)})
    with pq.ParquetWriter(path := tmp_path / "t.parquet", table.schema) as writer:
        writer.write(table)
        writer.add_key_value_metadata({"geo": "{}"})
    assert mixcode.decompress_table(
        run(tmp_path, "--table", "-c", path).stdout
    ).schema.metadata == {b"geo": b"{}"}
    path.write_bytes(b"PAR1" + b"\xff" * 20 + path.read_bytes()[24:])
    result = run(tmp_path, "--table", path)
    assert result.returncode == 1
    assert b"Traceback" not in result.stderr
