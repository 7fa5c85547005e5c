"""What `--table` keeps of a Parquet file, and what it refuses."""

import io
from datetime import datetime

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from table_samples import nested, run

import mixcode
from mixcode.cli.tables import read_batches

FAR = pa.array([datetime(9999, 12, 31, 1, 2, 3, 456789), None, datetime(1, 1, 1)])
FINE = pa.array([-(2**63) + 10**15 + 1, None, 2**63 - 1], pa.timestamp("ns"))


def written(table, **options):
    pq.write_table(table, file := io.BytesIO(), use_deprecated_int96_timestamps=True, **options)
    return file.getvalue()


def read(blob):
    return read_batches(io.BytesIO(blob)).read_all()


def test_int96_keeps_far_years_and_nanoseconds(tmp_path):
    inner = pa.ListArray.from_arrays([0, 0, 1, 3], pa.StructArray.from_arrays([FAR], ["a.b"]))
    table = pa.table({"far": FAR, "fine": FINE, "inner": inner, "n": [1, 2, 3]})
    (tmp_path / "a").write_bytes(written(table, row_group_size=2, store_schema=False))
    assert run(tmp_path, "--table", "-0", "a").returncode == 0
    assert mixcode.decompress_table(tmp_path / "a.mix").equals(table)


def test_int96_that_no_unit_holds_is_refused():
    blob = written(pa.table({"t": FAR}), compression="none", use_dictionary=False)
    nanos = (3723_456789_000).to_bytes(8, "little")
    with pytest.raises(mixcode.ArgumentError, match="'t' holds both nanoseconds"):
        read(blob.replace(nanos, b"\x09" + nanos[1:]))
    day = blob[blob.index(nanos) :][:12]
    with pytest.raises(mixcode.ArgumentError, match="out of range"):
        read(blob.replace(day, day[:11] + b"\xff"))


def test_page_checksums_are_checked(tmp_path):
    blob = written(pa.table({"x": ["some words"]}), write_page_checksum=True, compression="none")
    (tmp_path / "a").write_bytes(blob.replace(b"some words", b"same words", 1))
    result = run(tmp_path, "--table", "a")
    assert result.returncode == 1 and b"checksum" in result.stderr
    assert not (tmp_path / "a.mix").exists()


@pytest.mark.parametrize(
    ("value", "options", "name"),
    [
        ("interval 3 month", "", "INTERVAL"),
        ("[interval 3 month]", "", "INTERVAL"),
        ("1::variant", "", "VARIANT"),
        ("'POINT(1 2)'::geometry", "(geoparquet_version 'V2')", "GEOMETRY"),
        ("timetz '09:00:00+09'", "", "TIMETZ"),
    ],
)
def test_types_that_arrow_would_change_are_refused(tmp_path, value, options, name):
    duckdb.sql(f"copy (select {value} as x) to '{tmp_path}/a.parquet' {options}")
    with pytest.raises(mixcode.ArgumentError, match=f"'x.*' holds the type {name}"):
        read((tmp_path / "a.parquet").read_bytes())


def test_other_types_come_back_as_they_were(tmp_path):
    values = "uuid(), '{}'::json, time '09:00', 1.5, 2::utinyint, 'POINT(1 2)'::geometry as g"
    duckdb.sql(f"copy (select {values}) to '{tmp_path}/a.parquet'")
    pq.write_table(read((tmp_path / "a.parquet").read_bytes()), tmp_path / "b.parquet")
    before, after = (duckdb.sql(f"from '{tmp_path}/{name}.parquet'") for name in "ab")
    assert before.types == after.types and before.fetchall() == after.fetchall()
    blob = written(nested(50).drop_columns("pairs"))
    assert read(blob).equals(pq.read_table(io.BytesIO(blob)), check_metadata=True)
