"""Tables from exact arithmetic alone, for the golden files and the tests. Never change one."""

import decimal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
from samples import bell, draws, text, walk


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
