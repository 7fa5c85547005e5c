"""Tables from exact arithmetic alone, for the golden files and the tests. Never change one."""

import decimal
import io
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pyarrow as pa
from samples import bell, draws, text, walk

import mixcode
from mixcode.tables import reading, writing


def orders(count):
    """Every kind of dependence and every form of value."""
    item, order = draws(count, 40, "item"), np.cumsum(draws(count, 3, "order") == 0)
    net, tax = draws(count, 90_000, "net"), draws(count, 700, "tax")
    seconds = np.cumsum(draws(count + 1, 900, "gaps"))[order]
    words = text(4000).decode().split()
    return pa.table(
        {
            "order": [f"A-{number:06}" for number in order],
            "time": pa.array(seconds * 1000, pa.timestamp("ms", "Europe/Oslo")),
            "item": [f"{words[number]} {'xyz'[number % 3] * (number // 3)}" for number in item],
            "price": draws(40, 999, "prices")[item] / 100,
            "kind": pa.array(np.where(draws(count, 9, 0), item % 4, 5), pa.int8()),
            "net": net / 100,
            "tax": pa.array(
                [decimal.Decimal(int(each)) / 100 for each in tax], pa.decimal128(9, 2)
            ),
            "gross": pa.array(net + tax, mask=draws(count, 50, "unknown") == 0),
            "near": (net // 300 + bell(count)).astype("i4"),
            "label": [f"${each / 4}" for each in tax],
            "level": (walk(count) / 3).astype("f4"),
            "ratio": [float(f"{(a + 1) / (b + 1):.9g}") for a, b in zip(net, tax, strict=True)],
            "note": [f"{words[n % 500]}\n\0\x1f{n:x}" if n % 7 else None for n in net],
            "paid": draws(count, 9, "paid") > 0,
            "same": np.ones(count, "u8") << np.uint64(63),
        }
    )


def nested(count):
    numbers = draws(count, 5, "nested").tolist()
    pairs = [[(f"k{n}", [n] * n if n else None) for n in range(each)] for each in numbers]
    return pa.table(
        {
            "lists": [list(range(each)) if each != 1 else None for each in numbers],
            "maps": pa.array(pairs, pa.map_(pa.string(), pa.list_(pa.int16()))),
            "structs": [{"a": each, "b": str(each)} if each else None for each in numbers],
            "pairs": pa.array([[each, None] for each in numbers], pa.list_(pa.float32(), 2)),
            "categories": pa.DictionaryArray.from_arrays(numbers, list("edcbaz"), ordered=True),
            "huge": pa.array([10**40 * each for each in numbers], pa.decimal256(50, 0)),
            "nothing": pa.nulls(count),
        },
        metadata={"about": "nesting"},
    )


def spelled(table):
    """All that a table holds, as bytes that no version of Arrow changes."""
    times = [pa.types.is_timestamp(each.type) for each in table.columns]
    columns = [c.cast("int64") if time else c for c, time in zip(table.columns, times, strict=True)]
    types = [str(kind) for kind in table.schema.types]
    parts = table.column_names, types, table.schema.metadata, [c.to_pylist() for c in columns]
    return repr(parts).encode()


def run(folder, *arguments, **options):
    command = [Path(sys.executable).with_name("mixcode"), *arguments]
    return subprocess.run(command, cwd=folder, capture_output=True, timeout=300, **options)


def awkward(count):
    """Mostly in order, with all that could make a block's bounds mislead."""
    row = np.arange(count)
    holes = (row // 12 % 4 == 1) | ((row // 12 % 4 == 2) & (row % 5 == 0))
    real = np.where(row % 48 == 3, np.nan, (row - 120) // 8 * 2.0)
    real[120:128:2] = -0.0
    raw = [bytes([250 + n // 40]) * (60 + n % 9) + bytes([n % 256, 0]) for n in range(count)]
    point = pa.StructArray.from_arrays(
        [row], fields=[pa.field("x", "int64", False)], mask=pa.array(holes)
    )
    return pa.table(
        {
            "row": row,
            "small": pa.array(row // 20 - 5, pa.int8(), holes),
            "huge": row.astype("u8") + np.uint64(2**63 - 120),
            "real": real,
            "single": pa.array((real / 10).astype("f4"), mask=holes),
            "money": pa.array([decimal.Decimal(n - 120) / 100 for n in range(count)]),
            "time": pa.array((row - 99) * 1800, pa.timestamp("s", "Europe/Oslo"), holes),
            "day": pa.array((row // 30 - 3).astype("i4"), pa.date32()),
            "span": pa.array(row - 50, pa.duration("ms")),
            "flag": pa.array(row // 30 % 2 == 0, mask=holes),
            "long": [f"{n:03}" + "é" * (n % 70) for n in range(count)],
            "url": pa.array(["x" * 63 + f"é{n:03}" for n in range(count)], mask=holes),
            "raw": pa.array(raw).view(pa.string()),
            "fixed": pa.array([bytes([n // 2, 0, 0]) for n in range(count)], pa.binary(3)),
            "kind": pa.DictionaryArray.from_arrays(
                pa.array(19 - row // 20, pa.int8(), row % 7 == 0),
                [f"k{19 - n:02}" for n in range(20)],
            ),
            "point": point,
            "lists": [[n] * (n % 3) for n in range(count)],
        }
    )


def in_small_blocks(table, rows):
    """Each with its bounds."""
    writer = mixcode.open_table(file := io.BytesIO(), "w", schema=table.schema, level=0)
    with patch.object(writing, "_FEW", 0), writer:
        for start in range(0, len(table), rows):
            writer.write(table[start : start + rows])
            writer._start(writer._cutter.take(), False)
    return file.getvalue()


@contextmanager
def counting_blocks():
    """Gives a list that gets an item for each block that is decoded."""
    with patch.object(reading, "decode_rows", wraps=reading.decode_rows) as decode:
        yield decode.call_args_list


def appended(table):
    """Two appends with bounds, and the start of a third."""
    file = io.BytesIO(mixcode.compress_table(table[:300], 0))
    for part in table[300:600], table[600:]:
        with mixcode.open_table(file, "a", schema=table.schema, level=0) as writer:
            writer.write(part)
    return file.getvalue() + b"\xf6" + file.getvalue()[1:40]


def wide(count):
    """More columns of one type than a stack holds, among others."""
    numbers = draws(1100 * count, 99, "wide").reshape(1100, count)
    columns = {f"n{n}": pa.array(each, mask=each == 0) for n, each in enumerate(numbers)}
    words = {f"w{n}": [f"{'abc'[k % 3]}" if k else None for k in numbers[n]] for n in range(5)}
    kind = pa.DictionaryArray.from_arrays(numbers[0] % 2, ["x", "y"])
    return pa.table(
        {"lists": [[1]] * count, **words, **columns, "kind": kind, "one": numbers[0] / 4}
    )
