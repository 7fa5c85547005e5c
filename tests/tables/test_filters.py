"""A filter gives what Arrow's own would, and decodes few blocks."""

import io
import operator
import random
from decimal import Decimal
from pathlib import Path
from types import SimpleNamespace

import fuzz
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pytest
from table_samples import awkward, counting_blocks, in_small_blocks, orders, spelled

import mixcode

FIELD = pc.field
TABLE = awkward(240)
COMPARISONS = operator.lt, operator.le, operator.gt, operator.ge, operator.eq, operator.ne


@pytest.fixture(scope="module")
def blob():
    return in_small_blocks(TABLE, 12)


def any_test(chance, depth=2):
    if depth and chance.random() < 0.5:
        first, second = (any_test(chance, depth - 1) for _ in range(2))
        return chance.choice([first & second, first | second, ~first, first.is_null()])
    name = chance.choice([name for name in TABLE.column_names if name != "lists"])
    field, column = FIELD(name), TABLE[name]
    if name == "point":
        field, column = FIELD(name, "x"), pc.struct_field(column, "x")
    if pa.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    values = column.take(chance.sample(range(len(column)), 3)).combine_chunks()
    value = values[0]
    if pa.types.is_floating(column.type) or name == "small":
        value = chance.choice([value, value, 0.0, -0.0, 0.1, 2.5, np.nan, np.inf, 3])
    if name == "time":
        value = chance.choice([value, value.cast(pa.timestamp("ns", "Europe/Oslo"))])
    tests = [field.isin(values), field.is_null(), field.is_valid(), field.is_null(nan_is_null=True)]
    return chance.choice(tests + [compare(field, value) for compare in COMPARISONS])


@pytest.mark.parametrize("seed", range(3))
def test_any_filter_gives_what_arrow_would(blob, seed):
    chance = random.Random(seed)
    for _ in range(100):
        test, rows = any_test(chance), chance.choice([None, slice(30, 200), slice(-9, 7, -5)])
        expected = TABLE.take(np.arange(240)[rows or slice(None)]).filter(test).select(["row"])
        assert mixcode.decompress_table(blob, ["row"], rows, filter=test).equals(expected), test


@pytest.mark.parametrize(
    ("test", "blocks"),
    [
        (FIELD("row") < 5, 1),
        ((FIELD("row") < 5) | (FIELD("row") > 230), 2),
        (FIELD("row").isin([3, 100]) & pc.match_substring(FIELD("long"), "é"), 2),
        (FIELD("row").is_null(), 0),
        (FIELD("huge") > pa.scalar(2**63 + 110, pa.uint64()), 1),
        (FIELD("money") < Decimal("-1.15"), 1),
        (FIELD("time") >= TABLE["time"][230], 1),
        (FIELD("kind") == "k03", 2),
        (FIELD("long") < "003", 1),
        (FIELD("real") > 27.0, 6),  # five hold NaN
        (pc.scalar(False) & (FIELD("row") > 0), 0),
        (FIELD(0) < 5, 20),
        (pc.list_value_length(FIELD("lists")) > 1, 20),
    ],
    ids=lambda value: None if isinstance(value, int) else repr(value)[28:60],
)
def test_blocks_are_skipped(blob, test, blocks):
    with counting_blocks() as decoded:
        found = mixcode.decompress_table(blob, ["row", "point", "lists"], filter=test)
    assert found.equals(TABLE.filter(test).select(found.column_names)) and len(decoded) == blocks


def test_zeros_nan_and_lossy_casts_cause_no_wrong_skip():
    table = pa.table({"x": [0.0, -0.0, 1.0, 1.0], "n": [2**24 + 1, 2**24 + 3] * 2})
    blob = in_small_blocks(table, 2)
    for test in (
        FIELD("x").isin([-0.0]),
        pc.atan2(FIELD("x"), -1.0) < 0,
        ~(FIELD("x") < np.nan),
        FIELD("n").cast("float32", safe=False) == pa.scalar(2**24, pa.float32()),
    ):
        expected = table.filter(test)
        assert len(expected)
        assert spelled(mixcode.decompress_table(blob, filter=test)) == spelled(expected)


def test_views_are_filtered_though_arrow_cannot():
    words = ["a", None, "long enough to lie apart", "z"]
    kinds = pa.string_view(), pa.list_(pa.string_view())
    table = pa.table(
        [pa.array(words, kinds[0]), pa.array([[w] for w in words], kinds[1])], ["w", "l"]
    )
    found = mixcode.decompress_table(in_small_blocks(table, 2), filter=FIELD("w") > "b")
    assert found.equals(table[2:])
    assert mixcode.decompress_table(in_small_blocks(table, 3), filter=FIELD("w") > "b") == found


def test_streams_pipes_and_no_columns(blob):
    test = FIELD("row") >= 100
    with mixcode.open_table(blob, columns=["huge"], filter=test) as reader:
        assert pa.table(reader).equals(TABLE[100:].select(["huge"]))
    pipe = SimpleNamespace(read=io.BytesIO(blob).read)
    assert mixcode.decompress_table(pipe, [], filter=test).num_rows == 140


def test_a_pandas_index_is_as_after_arrows_filter():
    frame = pd.DataFrame({"x": range(9)}, pd.RangeIndex(5, 14))
    blob = mixcode.compress_table(frame)
    for test in FIELD("x") > 3, FIELD("x") >= 0:
        expected = pa.table(frame).filter(test).to_pandas()
        assert mixcode.decompress_table(blob, filter=test).to_pandas().equals(expected)


def test_a_filter_that_does_not_fit_is_refused_at_once(blob):
    for wrong, cause in (
        ("row > 1", "expression"),
        (FIELD("nope") > 1, "nope"),
        (FIELD("row"), "bool"),
    ):
        with pytest.raises(mixcode.MixcodeError, match=cause):
            mixcode.open_table(blob, filter=wrong)


def test_a_small_table_records_no_bounds():
    def bounds(rows, level):
        blob = mixcode.compress_table(pa.table({"x": range(rows)}), level)
        return len(next(mixcode.open_table(blob).blocks()).index()[2])

    assert [bounds(4000, 6), bounds(5000, 6), bounds(60_000, 0), bounds(70_000, 0)] == [0, 5, 0, 6]


def test_the_bounds_of_a_golden_file():
    path, table = Path(__file__).parents[1] / "golden/0.3.0/table-appended.mix", orders(900)
    for name in "order", "time":
        test = FIELD(name) == table[name][899]
        with counting_blocks() as decoded:
            assert mixcode.decompress_table(path, filter=test).equals(table.filter(test))
        assert len(decoded) == 2  # the first has none


def test_forged_bounds_behind_good_checksums():
    blob, chance = in_small_blocks(TABLE, 240), random.Random(0)
    outcomes = {fuzz.outcome(fuzz.read_table, fuzz.with_column(blob, chance)) for _ in range(100)}
    assert "DamagedError" in outcomes
