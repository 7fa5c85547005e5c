"""Short blocks of many columns."""

import random

import fuzz
import pyarrow as pa
import pyarrow.compute as pc
from samples import draws
from table_samples import spelled, wide

import mixcode


def test_columns_of_one_type_share_a_model():
    table = wide(20)
    blob = mixcode.compress_table(table, 0)
    block = mixcode.describe(blob).blocks[1]
    assert block.header.stacked and block.payload_bytes < 1100 * (20 + 2)  # under a byte a value
    assert spelled(mixcode.decompress_table(blob)) == spelled(table)
    names, test = ["n1099", "lists", "w3", "n0", "kind"], pc.field("n7") > 40
    found = mixcode.decompress_table(blob, names, slice(3, None), filter=test)
    assert found.equals(table[3:].filter(test).select(names))


def test_unlike_columns_stay_apart():
    first = draws(200, 2**40, "unlike")
    table = pa.table([first + n for n in range(256)], [str(n) for n in range(256)])
    assert len(mixcode.compress_table(table, 0)) < 200 * 256 * 5 / 2


def test_forged_stacks_behind_good_checksums():
    blob, chance = mixcode.compress_table(wide(3), 0), random.Random(0)
    outcomes = {fuzz.outcome(fuzz.read_table, fuzz.with_column(blob, chance)) for _ in range(15)}
    assert "DamagedError" in outcomes
