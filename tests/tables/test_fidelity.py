"""A table comes back as it was meant, with nothing more, or is refused before it is written."""

import datetime
import decimal
import io
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from samples import draws

import mixcode

MONTHS = pd.PeriodIndex(["2020-03", "2021-07", "2020-03"], freq="M")
BINNED = pd.DataFrame(
    {"n": [1, 5, 9], "bin": pd.cut([1, 5, 9], [0, 4, 8]), "month": pd.Categorical(MONTHS)}
)
NINE = datetime.datetime(2027, 1, 2, 9)
RELEASED = Path(__file__).with_name("released")


def blob_of(parts, schema):
    with mixcode.open_table(file := io.BytesIO(), "w", schema=schema, level=0) as writer:
        for part in parts:
            writer.write(part)
    return file.getvalue()


def written(parts, schema):
    return mixcode.decompress_table(blob_of(parts, schema))


def back(table, **options):
    return mixcode.decompress_table(mixcode.compress_table(table, 0), **options)


def of(array):
    return pa.table({"a": array})


@pytest.mark.parametrize(
    "frame",
    [
        BINNED,
        BINNED[:0],
        BINNED.groupby("bin", observed=False)[["n"]].sum(),
        BINNED.set_index(["month", "bin"]),
        pd.DataFrame({"a": pd.qcut(np.arange(9.0), 3), "b": pd.cut(range(9), 2, right=False)}),
        pd.DataFrame({"a": pd.cut(pd.date_range("2027", periods=5, tz="Asia/Tokyo"), 2)}),
    ],
)
def test_categories_of_intervals_and_periods(frame):
    table = back(frame)
    for each in table, back(table), back(pa.Table.from_pandas(frame)):
        pd.testing.assert_frame_equal(each.to_pandas(), frame)


def test_such_categories_in_parts_and_in_other_processes(tmp_path):
    blob = blob_of([BINNED[:1], BINNED[1:]], pa.Schema.from_pandas(BINNED))
    with ProcessPoolExecutor(1) as pool:
        table = mixcode.decompress_table(blob, executor=pool)
    pd.testing.assert_frame_equal(table.to_pandas(), BINNED)
    assert mixcode.decompress_table(blob, ["n"]).to_pydict() == {"n": [1, 5, 9]}
    assert back(BINNED, rows=slice(None, None, -2)).to_pandas().equals(BINNED[::-2])
    parts = [pd.DataFrame({"a": pd.Categorical(MONTHS[n : n + 1])}) for n in range(3)]
    assert list(written(parts, pa.Schema.from_pandas(parts[0])).to_pandas().a) == list(MONTHS)
    code = (
        "import sys, mixcode; print(*mixcode.decompress_table(sys.stdin.buffer).to_pandas().month)"
    )
    result = subprocess.run(
        [sys.executable, "-c", code], input=blob, capture_output=True, check=True
    )
    assert result.stdout.split() == [b"2020-03", b"2021-07", b"2020-03"]


def test_such_categories_as_release_0_2_wrote_them():
    frame = mixcode.decompress_table(RELEASED / "categories-0.2.mix").to_pandas()
    assert list(frame.pop("id")) == [b"0123456789abcdef"] * 3
    pd.testing.assert_frame_equal(frame, BINNED)


def test_such_categories_and_a_part_of_a_range_as_release_0_3_wrote_them():
    frame = mixcode.decompress_table(RELEASED / "categories-0.3.mix").to_pandas()
    pd.testing.assert_frame_equal(frame, BINNED.set_axis(pd.RangeIndex(5, 8))[:2])


def coded(array):
    return pa.DictionaryArray.from_arrays(np.arange(len(array), dtype="i1")[::-1], array)


HIDDEN = pa.array([False, True, False])
OFFSETS = pa.array([0, 1, 2, 3], "int32")
WRAPPERS = [
    lambda a: pa.StructArray.from_arrays([a], ["x"], mask=HIDDEN),
    lambda a: pa.FixedSizeListArray.from_arrays(a, 1, mask=HIDDEN),
    lambda a: pa.ListArray.from_arrays(OFFSETS, a, mask=HIDDEN),
    lambda a: pa.LargeListArray.from_arrays(OFFSETS, a, mask=HIDDEN),
    lambda a: pa.ListViewArray.from_arrays([0, 1, 2], [1, 1, 1], a, mask=HIDDEN),
    lambda a: pa.MapArray.from_arrays(OFFSETS, pa.array([1, 2, 3]), a, mask=HIDDEN),
    lambda a: pa.StructArray.from_arrays([a], fields=[pa.field("x", a.type, False)], mask=HIDDEN),
    lambda a: pa.FixedSizeListArray.from_arrays(
        a, type=pa.list_(pa.field("item", a.type, False), 1), mask=HIDDEN
    ),
]
LABELS = [coded, lambda a: pa.opaque(a.type, "a", "b").wrap_array(a)]
SECRETS = [  # the first and last values, and two that may lie between them
    (pa.int64(), 1, 2, 3),
    (pa.float32(), 0.5, 2.0, 3.0),
    (pa.bool_(), True, True, False),
    (pa.struct({"n": pa.null(), "i": pa.int8()}), (None, 1), (None, 2), (None, 3)),
    (pa.decimal128(9, 0), 1, 2, 3),
    (pa.binary(3), b"abc", b"def", b"ghi"),
    (pa.string(), "a", "secret", "other"),
    (pa.string_view(), "a", "a secret of some length", "other"),
    (pa.uuid(), b"a" * 16, b"b" * 16, b"c" * 16),
    (pa.json_(), "1", "2", "[3]"),
]


def nest(array, wrappers):
    for wrapper in wrappers:
        array = wrapper(array)
    return of(array)


def survives(kind):
    try:
        return pa.ipc.read_schema(pa.schema({"a": kind}).serialize())[0].type == kind
    except pa.ArrowException:
        return False


@settings(max_examples=300, derandomize=True)
@given(st.sampled_from(SECRETS), st.lists(st.sampled_from(WRAPPERS + LABELS * 2), max_size=4))
def test_any_nesting_comes_back_or_is_refused_at_once(secrets, wrappers):
    kind, *values = secrets
    table = nest(pa.array(values, kind), wrappers)
    if survives(table.schema[0].type):
        result = written([table, table[1:]], table.schema)
        assert result.schema == table.schema
        assert result.to_pylist() == table.to_pylist() + table[1:].to_pylist()
    else:
        with pytest.raises(mixcode.ArgumentTypeError, match="column 'a'"):
            mixcode.open_table(file := io.BytesIO(), "w", schema=table.schema)
        assert not file.getvalue()


@pytest.mark.parametrize("values", [pa.uuid(), pa.json_(), pa.dictionary(pa.int8(), pa.string())])
def test_a_refused_schema_leaves_the_old_file(values, tmp_path):
    (path := tmp_path / "old").write_bytes(b"old")
    with pytest.raises(mixcode.ArgumentTypeError, match="Arrow cannot store"):
        mixcode.open_table(path, "w", schema=pa.schema({"a": pa.dictionary(pa.int8(), values)}))
    assert path.read_bytes() == b"old"


@settings(max_examples=200, derandomize=True)
@given(st.sampled_from(SECRETS), st.lists(st.sampled_from(WRAPPERS), min_size=1, max_size=3))
def test_what_lies_under_a_null_changes_no_byte(secrets, wrappers):
    kind, shown, *hidden = secrets
    one, other = (nest(pa.array([shown, each, shown], kind), wrappers) for each in hidden)
    assert mixcode.compress_table(one, 0) == mixcode.compress_table(other, 0)
    back(one).validate(full=True)


@pytest.mark.parametrize("kind", [pa.string(), pa.binary(6)])
def test_nor_do_the_bytes_of_a_null_value(kind):
    def blob(secret):
        buffers = pa.array([b"public", secret], pa.binary()).buffers()[kind != pa.string() :]
        array = pa.Array.from_buffers(kind, 2, [pa.py_buffer(b"\1"), *buffers[1:]])
        return mixcode.compress_table(of(array), 0)

    assert blob(b"secret") == blob(b"hidden")


def test_hidden_values_cost_nothing():
    mask, noise = draws(9000, 2, 0) > 0, draws(9000, 2**30, 1)
    size = len(
        mixcode.compress_table(of(pa.StructArray.from_arrays([noise], "x", mask=pa.array(mask))))
    )
    assert size < 1.02 * len(mixcode.compress_table(of(pa.array(noise, mask=mask))))


@pytest.mark.parametrize("wrapper", WRAPPERS[-2:])
@pytest.mark.parametrize("values", [[1, 2, 3], list("abc"), [[1], [2], [3]]])
def test_a_member_that_may_not_be_null_is_not(wrapper, values):
    column = back(table := of(wrapper(pa.array(values))))["a"].chunk(0)
    member = column.field(0) if pa.types.is_struct(column.type) else column.values
    assert member.to_pylist() == [values[0], type(values[0])(), values[2]]
    pq.write_table(back(table), io.BytesIO())


@pytest.mark.parametrize("wrap", [lambda a: a, lambda a: pa.StructArray.from_arrays([a], "x")])
def test_dictionaries_and_views_are_copied(wrap):
    numbers, text = np.zeros(2, np.int64), bytearray(20)
    views = pa.array(["x" * 20] * 2, pa.string_view()).buffers()[1].to_pybytes()[:16] * 2
    expected = []

    def parts():
        for value in range(3):
            numbers[:], text[:] = (value, value + 9), b"xxxx" + b"%016d" % value
            buffers = [None, pa.py_buffer(views), pa.py_buffer(text)]
            viewed = pa.Array.from_buffers(pa.string_view(), 2, buffers)
            part = pa.table({"a": wrap(coded(pa.array(numbers))), "b": wrap(viewed)})
            expected.extend(part.to_pylist())
            yield part

    assert written(parts(), next(parts()).schema).to_pylist() == expected[2:]


def test_memory_follows_the_data_however_short_the_batches():
    row = pa.record_batch({str(n): [n] for n in range(20)})
    with mixcode.open_table(file := io.BytesIO(), "w", schema=row.schema, level=0) as writer:
        before = pa.total_allocated_bytes()
        for _ in range(1000):
            writer.write(row)
        assert pa.total_allocated_bytes() - before < 1.5 * 1000 * row.nbytes
    assert file.getvalue() == mixcode.compress_table(pa.concat_batches([row] * 1000), 0)


def periods(freq):
    return pa.array(pd.Series(MONTHS.asfreq(freq)))


IN_LISTS = pytest.mark.parametrize(
    "wrap", [lambda a: a, lambda a: pa.ListArray.from_arrays([0, len(a)], a), WRAPPERS[0]]
)


def fitted(array, kind, wrap):
    array = pa.concat_arrays([array[:1]] * 3)
    return written([of(wrap(array))], of(wrap(pa.nulls(3, kind))).schema), of(wrap(array))


@IN_LISTS
@pytest.mark.parametrize(
    ("array", "kind"),
    [
        (pa.array([NINE], pa.timestamp("s", "Asia/Tokyo")), pa.timestamp("s")),
        (pa.array([NINE]), pa.timestamp("us", "UTC")),
        (pa.array([0], pa.timestamp("s", "UTC")), pa.date32()),
        (pa.array([NINE]), pa.date32()),
        (pa.array([1], pa.duration("s")), pa.int64()),
        (pa.array([1]), pa.duration("ms")),
        (pa.array([1], "int32"), pa.date32()),
        (pa.array([1], "int32").dictionary_encode(), pa.time32("s")),
        (pa.array([1]), pa.string()),
        (pa.array(["1"]), pa.int64()),
        (pa.array([1]), pa.bool_()),
        (
            pa.array([[(1, 1)]], pa.map_(pa.int8(), pa.field("v", pa.duration("s")))),
            pa.map_(pa.int8(), pa.int64()),
        ),
        (periods("M"), pa.int64()),
        (pa.array([1]), periods("M").type),
        (periods("D"), periods("M").type),
    ],
)
def test_a_cast_that_changes_the_meaning_is_refused(array, kind, wrap):
    with pytest.raises(mixcode.ArgumentError, match="does not fit"):
        fitted(array, kind, wrap)


@IN_LISTS
@pytest.mark.parametrize(
    ("array", "kind"),
    [
        (pa.array([1]), pa.uint8()),
        (pa.array([2.0]), pa.int32()),
        (pa.array([decimal.Decimal("1.5")]), pa.decimal128(9, 3)),
        (pa.array(["a"], pa.string_view()), pa.large_string()),
        (pa.array(["a"]), pa.dictionary(pa.int32(), pa.string())),
        (pa.array(["a"]).dictionary_encode(), pa.string()),
        (pa.array([NINE], pa.timestamp("s", "Asia/Tokyo")), pa.timestamp("ns", "UTC")),
        (pa.array([1], pa.duration("s")), pa.duration("ms")),
        (pa.array([NINE.date()]), pa.date64()),
        (pa.array([[1]]), pa.large_list(pa.int8())),
        (pa.array([[("a", 1)]], pa.map_(pa.string(), pa.int8())), pa.map_(pa.string(), pa.int64())),
    ],
)
def test_a_harmless_cast_is_made(array, kind, wrap):
    result, given = fitted(array, kind, wrap)
    assert result.to_pylist() == given.to_pylist()


def test_an_extension_that_is_not_registered_keeps_its_parameters():
    def table(crs):
        about = {"ARROW:extension:name": "place", "ARROW:extension:metadata": crs}
        return pa.table([[1]], pa.schema([pa.field("a", pa.int64(), metadata=about)]))

    assert len(written([table("a"), of([1])], table("a").schema)) == 2
    with pytest.raises(mixcode.ArgumentError, match="does not fit"):
        written([table("b")], table("a").schema)


@pytest.mark.parametrize("shape", [pl.col("a"), pl.struct("a"), pl.col("a").implode()])
def test_an_enum_takes_only_its_members(shape):
    def frame(values, members):
        return pl.DataFrame({"a": values}, {"a": pl.Enum(members)}).select(shape)

    first, reordered = frame(["é;1"], ["é;1", "b"]), frame(["b", None], ["c", "b"])
    schema = pa.table(first).schema
    assert (
        pl.DataFrame(written([first, reordered], schema)).rows() == first.rows() + reordered.rows()
    )
    with pytest.raises(mixcode.ArgumentError, match="no member 'c'"):
        written([frame(["c"], ["c", "b"])], schema)


def test_polars_objects_are_refused():
    frame = pl.DataFrame({"a": pl.Series([object()], dtype=pl.Object)})
    for attempt in (
        lambda: mixcode.compress_table(frame),
        lambda: written([], frame.schema),
        lambda: written([frame], pa.schema({"a": pa.binary(8)})),
    ):
        with pytest.raises(mixcode.ArgumentTypeError, match="'a' holds Python objects"):
            attempt()


@pytest.mark.parametrize("count", [0, 2, 3])
@pytest.mark.parametrize(
    "index", [pd.RangeIndex(5, 8), pd.RangeIndex(9, 0, -3), pd.RangeIndex(3, name="id")]
)
def test_a_frame_written_in_part_keeps_its_labels(index, count):
    frame = pd.DataFrame({"a": [1, 2, 3]}, index)
    blob = blob_of([frame.iloc[:count]], schema := pa.Schema.from_pandas(frame))
    piped = mixcode.decompress_table(SimpleNamespace(read=io.BytesIO(blob).read))
    for table in mixcode.decompress_table(blob), pa.table(mixcode.open_table(blob)), piped:
        assert list(table.to_pandas().index) == list(index[:count])
        assert count < 3 or table.schema.equals(schema, check_metadata=True)
    part = mixcode.decompress_table(blob, rows=slice(1, None)).to_pandas()
    assert list(part.index) == list(index[1:count])


def test_a_range_left_from_before_a_slice_gives_no_labels():
    table = pa.Table.from_pandas(pd.DataFrame({"a": [1, 2, 3]}, pd.RangeIndex(5, 8)))[2:]
    assert back(table).equals(table, check_metadata=True)
    for source in table, table.to_reader():
        assert written([source], table.schema).equals(table, check_metadata=True)


def test_a_part_in_arrow_keeps_its_labels_and_a_cut_is_found_on_reading():
    frame = pd.DataFrame({"a": [1, 2, 3]}, pd.RangeIndex(5, 8))
    blob = blob_of([pa.Table.from_pandas(frame.iloc[:2])], pa.Schema.from_pandas(frame))
    assert list(mixcode.decompress_table(blob).to_pandas().index) == [5, 6]
    with mixcode.open_table(blob[:-1]) as reader, pytest.raises(mixcode.TruncatedError):
        reader.read_all()
