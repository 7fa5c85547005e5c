"""The model finds what explains a column."""

import io

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from samples import draws
from table_samples import orders

import mixcode
from mixcode.tables import batches
from mixcode.tables.index import in_order

ROWS = 6000
A, B = draws(ROWS, 2**20, "a"), draws(ROWS, 2**20, "b")
SMALL = draws(ROWS, 64, "small")
DAYS = np.datetime64("2027-01-01") + draws(ROWS, 256, "days")


def bits_a_row(level, **columns):
    table = pa.table(columns)
    blob = mixcode.compress_table(table, level)
    assert mixcode.decompress_table(blob).equals(table)
    return 8 * (len(blob) - 400) / ROWS


@pytest.mark.parametrize("level", [0, 6])
@pytest.mark.parametrize(
    ("bits", "columns"),
    [
        (6, {"key": SMALL, "function": draws(64, 2**10, 0)[SMALL]}),
        (40, {"total": A + B, "a": A, "b": B}),
        (40, {"a": A / 100, "b": B * 1000, "difference": (A - B) / 100}),
        (41, {"start": A * 10**9 + 10**18, "span": B, "end": (A + B + SMALL % 2) * 10**9 + 10**18}),
        (20, {"decimals": A / 1000}),
        (20, {"numerals": [f"{each / 100:.2f}" for each in A]}),
        (20, {"names": [f"user_{each}" for each in A]}),
        (8.4, {"dates": DAYS.astype(str)}),
        (6, {"sorted": SMALL.cumsum()}),
    ],
)
def test_a_table_costs_its_information(bits, columns, level):
    assert bits - 1 < bits_a_row(level, **columns) < 1.04 * bits + 0.6


def test_repeated_rows_are_paid_for_once():
    picks = draws(ROWS, 256, "rows")
    columns = {f"c{n}": draws(256, 50, n)[picks] for n in range(8)}
    assert bits_a_row(6, **columns) < 8 + 5


def test_rows_that_recur_only_now_and_then_are_paid_for_once():
    picks = draws(12_000, 12_000, "rows")  # of which 63% are new
    table = pa.table({f"c{n}": draws(12_000, 2**24, n)[picks] for n in range(6)})
    assert 8 * len(mixcode.compress_table(table)) / 12_000 < 0.78 * 6 * 24


@pytest.mark.parametrize("level", [0, 6])
def test_small_columns_that_recur_together_are_paid_for_once(level):
    homes = draws(ROWS, 1024, "homes")
    columns = {f"c{n}": draws(1024, 8, n)[homes] for n in range(24)}
    columns["c3"] = pa.array(columns["c3"], mask=columns["c3"] == 0)
    columns["c7"] = np.array(list("abcdefgh"))[columns["c7"]]
    columns |= {f"own{n}": draws(ROWS, 4, f"own{n}") for n in range(3)}
    assert bits_a_row(level, **columns) < 1.25 * (10 + 24 * 3 * 1024 / ROWS + 3 * 2)


@pytest.mark.parametrize("level", [0, 6])
def test_short_periods_cost_next_to_nothing(level):
    turns = np.arange(ROWS)
    assert bits_a_row(level, a=turns % 5 * 1.5, b=np.array(list("xyxxz"))[turns % 5]) < 0.05
    assert bits_a_row(level, a=turns % 5, b=turns % 7, c=turns % 24) < 0.2


def test_a_long_dictionary_is_not_repeated_in_small_blocks(monkeypatch):
    monkeypatch.setattr(batches, "MAX_ROWS", 40_000)
    monkeypatch.setattr(batches, "MAX_BYTES", 200_000)
    ids = np.array([f"id{each:09}" for each in draws(70_000, 10**9, "ids")])
    names, numbers = np.unique(ids, return_inverse=True)
    category = pa.DictionaryArray.from_arrays(numbers, names)
    assert bits_a_row(0, ids=category) < 1.15 * bits_a_row(0, ids=ids)


@pytest.mark.parametrize("batch", [400, 5])
def test_long_strings_that_recur_are_not_repeated_in_each_block(monkeypatch, batch):
    monkeypatch.setattr(batches, "MAX_BYTES", 60_000)
    strings = [draws(2000, 256, n).astype("u1").tobytes() for n in range(10)]
    table = pa.table({"page": [strings[n] for n in draws(400, 10, "pages")]})
    blob = mixcode.compress_table(pa.Table.from_batches(table.to_batches(batch)), 0)
    assert mixcode.decompress_table(blob).equals(table)
    assert len(blob) < 1.1 * 10 * 2000


def test_numbers_whose_hashes_collide_are_numbered():
    assert bits_a_row(0, halves=A << 32 | A) < 22


def test_a_table_that_repeats_is_paid_for_once():
    assert bits_a_row(6, twice=np.tile(SMALL[: ROWS // 2], 2)) < 3.3


def test_a_group_is_followed_among_the_others():
    group, walks = SMALL % 4, (draws(4 * ROWS, 3, "steps") - 1).reshape(4, -1).cumsum(axis=1)
    places = np.array([np.cumsum(group == each) - 1 for each in range(4)])[group, np.arange(ROWS)]
    assert bits_a_row(6, group=group, value=walks[group, places]) < 2 + 1.6 + 0.9


@pytest.mark.parametrize("level", [0, 6])
@pytest.mark.parametrize(
    "table",
    [pa.table({}), orders(1).slice(0, 0), pa.table({f"c{n}": A[n:][:50] for n in range(300)})],
    ids=["no columns", "no rows", "wide"],
)
def test_odd_shapes_are_no_larger_than_parquet(table, level):
    pq.write_table(table, parquet := io.BytesIO(), compression="zstd", compression_level=19)
    assert len(mixcode.compress_table(table, level)) <= parquet.tell()


def test_a_column_of_a_wide_table_needs_few_others():
    chain = draws(60 * 500, 3, 0).reshape(60, 500).cumsum(axis=0)
    reader = mixcode.open_table(
        mixcode.compress_table(pa.table(list(chain), list(map(str, range(60)))))
    )
    entries = next(reader.blocks()).index()[0]
    assert 1 < max(len(in_order(entries, [leaf])) for leaf in range(60)) <= 20
