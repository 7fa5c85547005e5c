"""Lazy scans give what Polars and DuckDB would from the whole table, and decode less."""

import datetime
import operator
import random
from zoneinfo import ZoneInfo

import duckdb
import polars as pl
import pyarrow as pa
import pytest
from polars.testing import assert_frame_equal
from table_samples import awkward, counting_blocks, in_small_blocks

import mixcode
from mixcode.tables import reading

COMPARISONS = operator.lt, operator.le, operator.gt, operator.ge, operator.eq, operator.ne
BACKWARDS = pl.Enum([f"k{19 - n:02}" for n in range(20)])
FRAME = pl.DataFrame(awkward(240).drop_columns("raw")).with_columns(
    rank=pl.col("kind").cast(pl.String).cast(BACKWARDS)
)
COLUMN = pl.col


@pytest.fixture(scope="module")
def lazy():
    return mixcode.scan_table(in_small_blocks(pa.table(FRAME), 12), threads=1)


def any_test(chance, depth=2):
    if depth and chance.random() < 0.5:
        first, second = (any_test(chance, depth - 1) for _ in range(2))
        return chance.choice([first & second, first | second, ~first, first ^ second])
    name = chance.choice([name for name in FRAME.columns if name not in ("lists", "point")])
    column, values = COLUMN(name), FRAME[name].gather(chance.sample(range(240), 2))
    first, second = (pl.lit(value, values.dtype) for value in values)
    if name in ("real", "single", "small"):
        first = chance.choice([first, 0.0, -0.0, 0.1, 2.5, float("nan"), float("inf"), 3])
    tests = [column.is_null(), column.is_not_null(), column.eq_missing(first)]
    tests += [column.is_in(values.implode(), nulls_equal=each) for each in (False, True)]
    tests += [column.is_between(first, second, closed) for closed in ("both", "left")]
    return chance.choice(tests + [compare(column, first) for compare in COMPARISONS])


@pytest.mark.parametrize("seed", range(2))
def test_any_predicate_gives_what_polars_would(lazy, seed):
    chance = random.Random(seed)
    for _ in range(80):
        test, rows = any_test(chance), chance.choice([240, 240, 100])
        found = lazy.head(rows).filter(test).select("row").collect()
        assert found.equals(FRAME.head(rows).filter(test).select("row")), test


NOON = datetime.datetime(1969, 12, 30, 12, tzinfo=ZoneInfo("Europe/Oslo"))


@pytest.mark.parametrize(
    ("query", "blocks"),
    [
        (lambda t: t, 20),
        (lambda t: t.head(13), 2),
        (lambda t: t.select(pl.len()), 20),
        (lambda t: t.filter(COLUMN("row") < 12.5).tail(3), 2),
        (lambda t: t.filter(COLUMN("row").is_between(20, 30), COLUMN("long").str.contains("é")), 2),
        (lambda t: t.filter(COLUMN("row").is_in([3, 100]) | (COLUMN("row") == 239)), 3),
        (lambda t: t.filter(COLUMN("time") < NOON), 2),
        (lambda t: t.filter(COLUMN("kind") == "k03"), 2),
        (lambda t: t.filter(COLUMN("rank") > "k03"), 20),
        (lambda t: t.filter(COLUMN("row") > COLUMN("row") - 1), 20),
    ],
)
def test_work_is_pushed_down(lazy, query, blocks):
    with counting_blocks() as decoded:
        assert_frame_equal(query(lazy).collect(), query(FRAME.lazy()).collect())
    assert len(decoded) == blocks


def test_duckdb_pushes_columns_and_filters_down(lazy):
    with counting_blocks():
        assert duckdb.sql("select sum(small) from lazy where row < 5").fetchall() == [(-25,)]
        (call,) = reading.decode_rows.call_args_list
    assert len(call.args[2]) == 2


def test_partitions_are_pruned_by_any_test(tmp_path):
    for city in "Oslo", "Rome":
        (tmp_path / f"city={city}").mkdir()
    (tmp_path / "city=Oslo/t").write_bytes(mixcode.compress_table(pa.table({"x": [1, 2]}), 0))
    (tmp_path / "city=Rome/t").write_bytes(b"never opened")
    lazy = mixcode.scan_table(tmp_path)
    found = lazy.filter(COLUMN("city").str.ends_with("o"), COLUMN("x") > 1).collect()
    assert (
        found.rows()
        == duckdb.sql("from lazy where city = 'Oslo' and x > 1").fetchall()
        == [(2, "Oslo")]
    )


def test_a_column_without_a_name_keeps_none():
    lazy = mixcode.scan_table(mixcode.compress_table(pa.table({"a": [1, 2], "": [3, 4]})))
    assert lazy.filter(COLUMN("") > 3).collect().to_dicts() == [{"a": 2, "": 4}]
