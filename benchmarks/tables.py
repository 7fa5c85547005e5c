"""Tables beside Parquet, Vortex and the CSV file under xz and the byte levels.

    python benchmarks/tables.py FILE.csv... [--scale]

Times are the best of three on one thread, and every round trip is verified. With --scale it also
streams ten million rows, drawn from the first table, and codes a very wide table.
"""

import argparse
import io
import lzma
import resource
import statistics
import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import vortex
from pyarrow import csv

import mixcode


def timed(work, runs=3):
    times = []
    for _ in range(runs):
        began, result = time.perf_counter(), work()
        times.append(time.perf_counter() - began)
    return min(times), result


def to_parquet(table):
    pq.write_table(table, file := io.BytesIO(), compression="zstd", compression_level=19)
    return file.getvalue()


def from_parquet(blob):
    return pq.ParquetFile(pa.BufferReader(blob)).read(use_threads=False)


def vortex_size(table):
    with tempfile.TemporaryDirectory() as folder:
        vortex.io.VortexWriteOptions.compact().write(table, path := f"{folder}/t.vortex")
        return Path(path).stat().st_size


def trip(original, write, read, runs=3):
    """The size, and the seconds each way."""
    writing, blob = timed(lambda: write(original), runs)
    reading, restored = timed(lambda: read(blob), runs)
    if restored != original and restored.cast(original.schema) != original:
        raise SystemExit("a round trip failed")
    return len(blob), writing, reading


def ours(table, level, runs=3):
    return trip(
        table,
        lambda each: mixcode.compress_table(each, level, threads=1),
        lambda blob: mixcode.decompress_table(blob, threads=1),
        runs,
    )


def one_column(table, level):
    """The mean time for a column, as a share of that for all."""
    blob = mixcode.compress_table(table, level)
    lists = [None, *([name] for name in table.column_names)]
    whole, *each = (timed(lambda c=c: mixcode.decompress_table(blob, c), 2)[0] for c in lists)
    return statistics.mean(each) / whole


def compare(path):
    text = path.read_bytes()
    table = csv.read_csv(path, parse_options=csv.ParseOptions(newlines_in_values=True))
    parquet, compact = trip(table, to_parquet, from_parquet), vortex_size(table)
    best = min(parquet[0], compact, len(lzma.compress(text, preset=9 | lzma.PRESET_EXTREME)))
    as_bytes = trip(text, lambda each: mixcode.compress(each, threads=1), mixcode.decompress, 2)
    mixed, fast = ours(table, 6), ours(table, 0)
    if table.num_columns >= 50:
        shares = ", ".join(f"{one_column(table, level):.2f} at {level}" for level in (0, 6))
        print(f"<!-- {path.name}: one column takes {shares} -->")
    return {
        "6 / best": mixed[0] / best,
        "6 / CSV -9": mixed[0] / len(mixcode.compress(text, 9)),
        "Write / CSV -6": as_bytes[1] / mixed[1],
        "Read / CSV -6": as_bytes[2] / mixed[2],
        "0 / Parquet": fast[0] / parquet[0],
        "0 / Vortex": fast[0] / compact,
        "Write / Parquet": parquet[1] / fast[1],
        "Read / Parquet": parquet[2] / fast[2],
    }


def stream(table, rows, level):
    """Seconds to write and to read, a batch at a time."""
    chance = np.random.default_rng(0)
    with tempfile.TemporaryFile() as file:
        began = time.perf_counter()
        with mixcode.open_table(file, "w", schema=table.schema, level=level, threads=1) as writer:
            for _ in range(rows // 50_000):
                writer.write(table.take(np.sort(chance.integers(0, table.num_rows, 50_000))))
        middle = time.perf_counter()
        file.seek(0)
        if sum(batch.num_rows for batch in mixcode.open_table(file, threads=1)) != rows:
            raise SystemExit("rows were lost")
    return middle - began, time.perf_counter() - middle


def scale(table):
    for level in 0, 6:
        for rows in 10**6, 10**7:
            seconds = "{:.1f} and {:.1f} s".format(*stream(table, rows, level))
            peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1000
            print(f"level {level}, {rows:,} rows: {seconds}; the peak so far is {peak} MB")
    numbers = np.random.default_rng(0).normal(size=(14_000, 50)).round(2)
    for count in 1400, 14_000:
        wide = pa.table(list(numbers[:count]), [f"gene_{n}" for n in range(count)])
        size, writing, reading = ours(wide, 6, 1)
        ratio = size / len(to_parquet(wide))
        print(f"{count:,} columns: {ratio:.2f}× Parquet, in {writing:.1f} and {reading:.1f} s")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--scale", action="store_true")
    options = parser.parse_args()
    pa.set_cpu_count(1)
    if options.scale:
        return scale(csv.read_csv(options.files[0]))
    rows = {path.stem: compare(path) for path in options.files}
    titles = list(next(iter(rows.values())))
    rows["Mean"] = {t: statistics.geometric_mean(row[t] for row in rows.values()) for t in titles}
    print("| Table |", " | ".join(titles), "|\n" + "| --- " * (1 + len(titles)) + "|")
    for name, row in rows.items():
        print(f"| {name} |", " | ".join(f"{value:.3f}" for value in row.values()), "|")


if __name__ == "__main__":
    main()
