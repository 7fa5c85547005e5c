"""Any table of the supported types comes back equal."""

import datetime
import decimal
import io

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from samples import draws
from table_samples import nested, orders

import mixcode

LEVELS = pytest.mark.parametrize("level", [0, 6])
NUMERALS = st.one_of(
    st.integers(-(10**20), 10**20).map(str),
    st.decimals(-999, 999, places=3).map(lambda number: str(number.normalize())),
    st.decimals(-9, 9, places=2).map(str),
    st.from_regex(r"[-$]?[0-9.]{0,5}", fullmatch=True),
)
TEXTS = st.sampled_from(
    [st.text(), NUMERALS, st.dates().map(str), st.floats(0, 99).map("{:.2f}".format)]
)


def whole(bits, signed=True):
    return st.integers(-signed << bits - 1, (1 << bits - signed) - 1) | st.integers(0, 9)


def reals(width):
    return st.floats(width=width) | st.integers(-999, 999).map(lambda n: n / 100)


FLAT = [
    (pa.null(), st.none()),
    (pa.bool_(), st.booleans()),
    *((pa.type_for_alias(f"int{bits}"), whole(bits)) for bits in (8, 16, 32, 64)),
    *((pa.type_for_alias(f"uint{bits}"), whole(bits, False)) for bits in (8, 16, 32, 64)),
    (pa.float16(), reals(16).map(np.float16)),
    (pa.float32(), reals(32)),
    (pa.float64(), reals(64)),
    (pa.float64(), st.floats(-1e30, 1e30).map(lambda x: float(f"{x:.6g}"))),
    (pa.timestamp("ns", "Asia/Tokyo"), whole(64)),
    (pa.date32(), whole(32)),
    (pa.time64("us"), st.times()),
    (pa.duration("s"), whole(64)),
    (pa.month_day_nano_interval(), st.tuples(whole(32), whole(32), whole(64))),
    (pa.decimal32(7, 2), st.decimals(-999, 999, places=2)),
    (pa.decimal128(38, 0), whole(100).map(decimal.Decimal)),
    (pa.decimal256(40, 3), st.decimals(-999, 999, places=3)),
    (pa.binary(), st.binary()),
    (pa.binary_view(), st.binary()),
    (pa.binary(0), st.just(b"")),
    (pa.binary(4), st.binary(min_size=4, max_size=4)),
    (pa.binary(3), st.integers(0, 999).map(b"%03d".__mod__)),
]
TEXT_TYPES = st.sampled_from([pa.string(), pa.large_string(), pa.string_view()])


def nestings(members):
    def of(member):
        kind, values = member[0], st.none() | member[1]
        some = st.lists(values, max_size=3)
        return st.sampled_from(
            [
                *((make(kind), some) for make in (pa.list_, pa.large_list, pa.list_view)),
                (pa.list_(kind, 2), st.lists(values, min_size=2, max_size=2)),
                (pa.struct({"a": kind, "b": pa.int8()}), st.tuples(values, whole(8))),
                (pa.struct([]), st.just({})),
                (pa.map_(pa.string(), kind), st.lists(st.tuples(st.text(), values), max_size=3)),
            ]
        )

    return members.flatmap(of)


TYPES = st.recursive(st.sampled_from(FLAT) | st.tuples(TEXT_TYPES, TEXTS), nestings, max_leaves=3)


@st.composite
def tables(draw):
    """Rows are drawn from a few values, so that long tables are quick to make."""
    count, columns = draw(st.sampled_from([0, 1, 5, 130, 300, 1100])), []
    for kind, values in draw(st.lists(TYPES, min_size=1, max_size=4)):
        pool = draw(st.lists(values, min_size=draw(st.sampled_from([1, 10])), max_size=14))
        pool += [None] * draw(st.integers(0, 1))
        picks = draws(count + 3, len(pool), draw(st.integers(0, 1)))
        picks = np.sort(picks) if draw(st.booleans()) else picks
        if draw(st.integers(0, 5)):
            columns.append(pa.array([pool[pick] for pick in picks], kind))
        else:
            columns.append(pa.DictionaryArray.from_arrays(picks, pa.array(pool, kind)))
    table = pa.table(columns, [f"c{n // 2}" for n in range(len(columns))], metadata={"a": "b"})
    return pa.concat_tables([table.slice(3, count // 2), table.slice(3 + count // 2)])


def same(first, second):
    """As `equals`, where a NaN equals itself."""
    assert first.schema.equals(second.schema, check_metadata=True)
    second.validate(full=True)
    for one, other in zip(first.columns, second.columns, strict=True):
        assert one.equals(other) or repr(one.to_pylist()) == repr(other.to_pylist())


def back(table, level=6, **options):
    return mixcode.decompress_table(mixcode.compress_table(table, level), **options)


@LEVELS
@settings(max_examples=150)
@given(tables())
def test_any_table(level, table):
    same(table, back(table, level))


@LEVELS
@pytest.mark.parametrize("count", [1, 127, 128, 1000, 9000])
@pytest.mark.parametrize("make", [orders, nested])
def test_the_samples(make, count, level):
    assert back(make(count), level).equals(make(count), check_metadata=True)


@LEVELS
@pytest.mark.parametrize("dtype", ["f2", "f4", "f8"])
@pytest.mark.parametrize("count", [50, 9000])
def test_floats_keep_their_bits(dtype, count, level):
    size = np.dtype(dtype).itemsize
    bits = draws(count * size, 256, 0).astype("u1").view(f"u{size}")
    odd = np.array([np.nan, -np.nan, 0.0, -0.0, np.inf, -np.inf], dtype).view(bits.dtype)
    decimals = (draws(count, 9999, 1) / 100).astype(dtype).view(bits.dtype)
    for column in bits, decimals:
        column[:12] = *odd, *odd + 1
    table = pa.table({"bits": bits.view(dtype), "decimals": decimals.view(dtype)})
    restored = [column.to_numpy().view(bits.dtype) for column in back(table, level).columns]
    assert np.array_equal(restored, [bits, decimals])


@LEVELS
def test_integers_at_the_ends_of_their_range(level):
    wild = draws(18_000, 2**32, 0).astype("u4").view("i8")
    ends = np.array([-(2**63), 2**63 - 1, 0])[draws(9000, 3, 0)]
    table = pa.table({"a": wild, "b": ends, "sum": wild + ends, "steps": wild.cumsum(), "c": -wild})
    assert back(table, level).equals(table)


@LEVELS
def test_a_dataframe_keeps_its_index_and_types(level):
    frame = pd.DataFrame(
        {
            "when": pd.date_range("2027-03-27", periods=200, freq="h", tz="Europe/Oslo"),
            "size": pd.Categorical(["S", "L"] * 100, ["S", "M", "L"], ordered=True),
            "count": pd.array([1, None] * 100, "Int32"),
            "month": pd.period_range("2027-01", periods=200, freq="M"),
            "span": pd.interval_range(0, 200),
            "day": [datetime.date(2027, 1, 2)] * 200,
        },
        index=pd.MultiIndex.from_product([list("ab"), range(100)], names=["letter", None]),
    )
    for each in frame, frame.iloc[:0], frame[[]], frame.reset_index(drop=True).iloc[::3]:
        expected = pa.Table.from_pandas(each).to_pandas()
        pd.testing.assert_frame_equal(back(each, level).to_pandas(), expected)
    pd.testing.assert_frame_equal(back(frame, level).to_pandas(), frame)


def test_each_chunk_keeps_its_own_dictionary():
    chunks = [pa.array(list(letters)).dictionary_encode() for letters in ("aba", "ab", "cb")]
    table = pa.table({"letters": pa.chunked_array(chunks)})
    assert back(table).equals(table) and back(table)["letters"].num_chunks == 2


def test_rows_without_columns():
    table = pa.table({"a": range(5)}).select([])
    assert (back(table).num_rows, back(pa.table({})).shape) == (5, (0, 0))
    assert back(orders(9), columns=[]).num_rows == 9


@pytest.mark.parametrize(
    "array",
    [
        pa.UnionArray.from_sparse(pa.array([0], "int8"), [pa.array([1])]),
        pa.StructArray.from_arrays([pa.RunEndEncodedArray.from_arrays([1], [1])], ["runs"]),
    ],
)
def test_other_types_are_refused_before_anything_is_written(array, tmp_path):
    (path := tmp_path / "old").write_bytes(b"old")
    with pytest.raises(mixcode.ArgumentTypeError, match=r"'odd' holds the type (sparse|run_end)"):
        mixcode.open_table(path, "w", schema=pa.table({"odd": array}).schema)
    assert path.read_bytes() == b"old"


@pytest.mark.parametrize(
    "wrong", [[1, 2], io.BytesIO(), pd.DataFrame({"mixed": [1, "a"]}), pa.chunked_array([[1]])]
)
def test_what_is_no_table_is_refused(wrong):
    with pytest.raises(mixcode.ArgumentTypeError):
        mixcode.compress_table(wrong)
