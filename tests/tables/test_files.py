"""Streams, parts of a table, other libraries, the commands, and damage."""

import gc
import io
import json
import random
import re
from concurrent.futures import ProcessPoolExecutor
from types import SimpleNamespace

import duckdb
import fuzz
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st
from pyarrow import csv, feather
from table_samples import nested, orders, run

import mixcode
from mixcode.cli.lab import main as mixlab
from mixcode.tables import batches

TABLE = orders(1000)


@pytest.fixture(scope="module")
def in_blocks():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(batches, "MAX_ROWS", 300)
        return mixcode.compress_table(TABLE, 0)


def pipe(blob):
    return SimpleNamespace(read=io.BytesIO(blob).read)


@given(st.slices(1100), st.lists(st.sampled_from(TABLE.column_names), unique=True, min_size=1))
def test_rows_and_columns(in_blocks, rows, columns):
    expected = TABLE.select(columns).take(pa.array(range(1000)[rows], "int64"))
    for source in in_blocks, pipe(in_blocks):
        assert mixcode.decompress_table(source, columns, rows).equals(expected)


def test_only_what_is_needed_is_read(in_blocks):
    class Counting(io.BytesIO):
        taken = 0

        def read(self, size):
            self.taken += len(data := super().read(size))
            return data

    for options, share in ({"columns": ["paid"]}, 0.12), ({"rows": slice(310, 320)}, 0.4):
        mixcode.decompress_table(file := Counting(in_blocks), **options)
        assert file.taken < share * len(in_blocks)


def test_blocks_are_bounded_however_the_rows_come(monkeypatch):
    monkeypatch.setattr(batches, "MAX_BYTES", 20_000)
    table = pa.table({"text": ["a"] * 900 + [f"{n:5000}" for n in range(20)] + ["c" * 30_000]})
    for size in 1, 7, 2000:
        blob = mixcode.compress_table(pa.Table.from_batches(table.to_batches(size)), 0)
        assert mixcode.decompress_table(blob).equals(table)
        sizes = sorted(block.size for block in mixcode.describe(blob).blocks)
        assert sizes[-2] < 21_000 and len(sizes) < 22


def test_threads_and_executors_change_no_byte(in_blocks, monkeypatch):
    monkeypatch.setattr(batches, "MAX_ROWS", 300)
    with ProcessPoolExecutor(1) as pool:
        for options in {"threads": 1}, {"threads": 3}, {"executor": pool}:
            assert mixcode.compress_table(TABLE, 0, **options) == in_blocks
            assert mixcode.decompress_table(in_blocks, **options).equals(TABLE)


def test_other_libraries_write_and_query_it(tmp_path):
    table, path = TABLE.select(["item", "price", "paid"]), tmp_path / "t.mix"
    frame = pl.from_arrow(table).with_columns(kind=pl.col("item").cast(pl.Categorical))
    path.write_bytes(mixcode.compress_table(frame))
    with mixcode.open_table(path) as reader:
        assert pl.DataFrame(reader).equals(frame)
        assert duckdb.sql("select count(*) from reader where paid").fetchall() == [
            (frame["paid"].sum(),)
        ]
    query = duckdb.sql("select range as n, [range, 1] as l from range(500)")
    assert mixcode.decompress_table(mixcode.compress_table(query))["l"][499].as_py() == [499, 1]


def test_a_writer_takes_only_what_fits_its_schema(tmp_path):
    path, schema = tmp_path / "t.mix", pa.schema({"x": pa.float32()})
    with mixcode.open_table(path, "w", schema=schema) as writer:
        writer.write(pa.table({"x": [0.5, None]}))
        writer.write(pa.table({"x": [None]}))
        for wrong in {"x": [0.1]}, {"y": [0.5]}, {"x": [0.5], "y": [1]}, {"x": ["a"]}:
            with pytest.raises(mixcode.ArgumentError):
                writer.write(pa.table(wrong))
    assert mixcode.decompress_table(path).to_pydict() == {"x": [0.5, None, None]}


def test_a_failure_leaves_the_file_unfinished_and_neglect_does_not(tmp_path):
    with (
        pytest.raises(KeyError),
        mixcode.open_table(tmp_path / "a", "w", schema=TABLE.schema) as writer,
    ):
        writer.write(TABLE)
        raise KeyError
    with pytest.raises(mixcode.TruncatedError):
        mixcode.decompress_table(tmp_path / "a")
    mixcode.open_table(tmp_path / "b", "w", schema=TABLE.schema).write(TABLE)
    gc.collect()
    assert mixcode.decompress_table(tmp_path / "b").equals(TABLE)


def test_each_reader_names_the_right_one(in_blocks):
    for read in mixcode.decompress, mixcode.decompress_array, lambda b: list(mixcode.recover(b)):
        with pytest.raises(mixcode.ArgumentError, match="decompress_table"):
            read(in_blocks)
    for blob in mixcode.compress(b"a"), in_blocks + mixcode.compress(b"a"):
        with pytest.raises(mixcode.ArgumentError, match="holds bytes"):
            mixcode.decompress_table(blob)
    with pytest.raises(mixcode.ArgumentError, match="'nope'"):
        mixcode.decompress_table(in_blocks, ["nope"])
    with pytest.raises(mixcode.LimitError):
        mixcode.decompress_table(in_blocks, max_output=100_000)
    assert mixcode.describe(in_blocks).rows == 1000


def test_every_truncation_and_every_flipped_byte():
    table = orders(3).select(["order", "net", "gross"])
    blob = mixcode.compress_table(table, 0)
    for place in range(len(blob)):
        with pytest.raises(mixcode.TruncatedError):
            mixcode.decompress_table(blob[:place])
        try:
            damaged = blob[:place] + bytes([blob[place] ^ 0x90]) + blob[place + 1 :]
            assert mixcode.decompress_table(damaged).equals(table, check_metadata=True)
        except mixcode.MixcodeError:
            pass


@pytest.mark.parametrize("level", [0, 6])
@pytest.mark.parametrize("make", [orders, nested])
def test_forged_columns_behind_good_checksums(make, level):
    blob, chance = mixcode.compress_table(make(300), level), random.Random(0)
    outcomes = {fuzz.outcome(fuzz.read_table, fuzz.with_column(blob, chance)) for _ in range(150)}
    assert "DamagedError" in outcomes


def test_the_command(tmp_path):
    pq.write_table(TABLE, tmp_path / "a.parquet")
    feather.write_feather(TABLE, tmp_path / "b.arrow")
    assert run(tmp_path, "--table", "-0", "a.parquet", "b.arrow").returncode == 0
    assert run(tmp_path, "-t", "a.parquet.mix").returncode == 0
    assert run(tmp_path, "-d", "a.parquet.mix", "-o", "c.arrow").returncode == 0
    assert run(tmp_path, "-d", "b.arrow.mix", "-o", "d.parquet").returncode == 0
    assert feather.read_table(tmp_path / "c.arrow").equals(TABLE)
    assert pq.read_table(tmp_path / "d.parquet").equals(TABLE)
    piped = run(tmp_path, "-d", input=(tmp_path / "b.arrow.mix").read_bytes()).stdout
    assert mixcode.decompress_table(run(tmp_path, "--table", input=piped).stdout).equals(TABLE)
    for arguments, cause in {
        "--table --rm a.parquet": b"--rm",
        "-df --rm a.parquet.mix": b"--rm",
        "-d a.parquet.mix -o e.csv": b".parquet",
        "--table -c a.parquet.mix": b"neither",
    }.items():
        result = run(tmp_path, *arguments.split())
        assert result.returncode == 1 and cause in result.stderr
    assert (tmp_path / "a.parquet.mix").exists() and not (tmp_path / "e.csv").exists()


def test_mixlab_finds_the_free_column_however_the_file_was_saved(tmp_path):
    table, path = TABLE.select(["item", "price", "near"]), tmp_path / "t"
    names = pa.array([re.sub(r"\W", "", name) for name in table["item"].to_pylist()])
    table = table.set_column(0, "$item^", names)
    csv.write_csv(table, path)
    clean = path.read_text()

    def report(content, *options):
        path.write_bytes(content)
        result = CliRunner().invoke(mixlab, ["table", str(path), "--json", *options])
        assert result.exit_code == 0, result.output
        return json.loads(result.stdout)

    expected = report(clean.encode(), "--plot", str(tmp_path / "graph.svg"))
    first, second, third = expected["columns"]
    free = min(first, second, key=lambda column: column["bits"])
    assert free["parents"] and free["bits"] < 2000 < third["bits"]
    european = clean.replace(",", ";").replace(".", ",")
    for variant in f"Sales, 2027\n\n{clean}\n\n", european, "\ufeff" + clean.replace(",", "\t"):
        assert report(variant.encode()) == expected
    assert report(mixcode.compress_table(table))["columns"] == expected["columns"]
    assert "predicted from" in CliRunner().invoke(mixlab, ["table", str(path)]).stdout


def test_mixlab_reads_numbers_as_people_type_them(tmp_path):
    def report(text, *options):
        (tmp_path / "t").write_text(text, "utf-8")
        return CliRunner().invoke(mixlab, ["table", str(tmp_path / "t"), "--level=0", *options])

    clean = report("p,long\n1013,-79.0\n998,\n5,-inf\n").stdout
    assert "(file)" in clean
    assert report('p,long\n"1,013",−79.0\n998,n/a\n+5,−∞\n').stdout == clean
    assert report("p;long\n1.013;−79,0\n998;–\n5;-Inf\n").stdout == clean
    assert "--decimal" in report(doubtful := 'p,q\n"1,013",a\n998,b\n').stderr
    assert report(doubtful, "--decimal=.").stdout == report("p,q\n1013,a\n998,b\n").stdout
    assert "line 4, column 'p': '3x' is not a number" in report("p,q\n1,a\n2,b\n3x,c\n").stderr
