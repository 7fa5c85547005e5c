"""Tables beside Parquet, Vortex and the CSV file under xz and the byte levels.

    python benchmarks/tables.py FILE.csv... [--only peers csv columns] [--runs N] [--each] [--scale]

Times are the best of some runs on one thread, and every round trip is verified. Parquet's speed is
at zstd 3. With --scale it instead streams ten million rows, drawn from the first table, and codes a
very wide table.
"""

import argparse
import resource
import statistics
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import vortex
from measuring import XZ_BEST, Trip, both_ways, print_head, print_row, timed, trip
from pyarrow import csv

import mixcode

SECTIONS = "peers", "csv", "columns"


def same_table(restored, table):
    return restored == table or restored.cast(table.schema) == table


def parquet(table, level, runs=1):
    def write(table):
        file = pa.BufferOutputStream()
        pq.write_table(table, file, compression="zstd", compression_level=level)
        return file.getvalue()

    def read(blob):
        return pq.ParquetFile(pa.BufferReader(blob)).read(use_threads=False)

    return trip(table, write, read, runs, same_table)


def vortex_size(table):
    with tempfile.TemporaryDirectory() as folder:
        vortex.io.VortexWriteOptions.compact().write(table, path := f"{folder}/t.vortex")
        if not same_table(vortex.open(path).to_arrow().read_all(), table):
            raise SystemExit("Vortex did not restore a table")
        return Path(path).stat().st_size


def ours(table, level, runs):
    write = partial(mixcode.compress_table, level=level, threads=1)
    return trip(table, write, partial(mixcode.decompress_table, threads=1), runs, same_table)


def as_bytes(text, level, runs=1):
    write = partial(mixcode.compress, level=level, threads=1)
    return trip(text, write, partial(mixcode.decompress, threads=1), runs)


def in_turns(*sides, runs):
    """The best trip of each, so that a machine's slow spell falls on both."""
    turns = [[side() for side in sides] for _ in range(runs)]
    return [Trip(*map(min, zip(*each, strict=True))) for each in zip(*turns, strict=True)]


def one_column(table, level):
    """The mean time for a column, as a share of that for all."""
    blob = mixcode.compress_table(table, level)
    lists = [None, *([name] for name in table.column_names)]
    read = partial(mixcode.decompress_table, blob, threads=1)
    whole, *each = (timed(partial(read, columns), 2)[0] for columns in lists)
    return statistics.mean(each) / whole


def compare(path, sections, runs):
    """Each figure is a ratio of sizes, or a pair of ratios of speeds."""
    text = path.read_bytes()
    table = csv.read_csv(path, parse_options=csv.ParseOptions(newlines_in_values=True))
    mixed, figures = ours(table, 6, runs), {}
    if "peers" in sections:
        fast, usual = in_turns(partial(ours, table, 0, 2), partial(parquet, table, 3, 2), runs=runs)
        smallest, compact = parquet(table, 19).size, vortex_size(table)
        best = min(usual.size, smallest, compact, trip(text, *XZ_BEST).size)
        figures |= {
            "Level 0: size / Parquet, zstd 3": fast.size / usual.size,
            "Level 0: size / Parquet, zstd 19": fast.size / smallest,
            "Level 0: size / Vortex": fast.size / compact,
            "Level 0: speed / Parquet's": fast.speed_over(usual),
            "Level 6: size / best": mixed.size / best,
            "Level 6: size / Parquet, zstd 3": mixed.size / usual.size,
            "Level 6: speed / Parquet's": mixed.speed_over(usual),
        }
    if "csv" in sections:
        figures["Level 6: size / `-9` on the CSV"] = mixed.size / as_bytes(text, 9).size
        figures["Level 6: speed / `-6` on the CSV"] = mixed.speed_over(as_bytes(text, 6, runs))
    if "columns" in sections and table.num_columns >= 50:
        shares = ", ".join(f"{one_column(table, level):.2f} at {level}" for level in (0, 6))
        print(f"<!-- {path.name}: one column takes {shares} -->")
    return figures


def print_figures(tables, each):
    print_head("", "Mean", "Worst", *(tables if each else ()))
    for title in next(iter(tables.values())):
        values = np.array([figures[title] for figures in tables.values()])
        is_speed = values.ndim == 2
        mean, worst = np.exp(np.log(values).mean(0)), values.min(0) if is_speed else values.max()
        cells = mean, worst, *(values if each else ())
        print_row(title, *(both_ways(*cell) if is_speed else f"{cell:.3f}" for cell in cells))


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
        ratio = size / parquet(wide, 19).size
        print(f"{count:,} columns: {ratio:.2f}× Parquet, in {writing:.1f} and {reading:.1f} s")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--only", nargs="+", choices=SECTIONS, default=SECTIONS)
    parser.add_argument("--runs", type=int, default=2, help="at least; the first loads our code")
    parser.add_argument("--each", action="store_true", help="also list every table's figures")
    parser.add_argument("--scale", action="store_true")
    options = parser.parse_args()
    pa.set_cpu_count(1)
    if options.scale:
        return scale(csv.read_csv(options.files[0]))
    tables = {path.stem: compare(path, options.only, options.runs) for path in options.files}
    print_figures(tables, options.each)


if __name__ == "__main__":
    main()
