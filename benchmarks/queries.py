"""What a filter costs, in CPU time on one thread.

    python benchmarks/queries.py FOLDER [--runs N]

FOLDER holds `flights.csv`, the flights of nycflights13, at any depth; the largest is taken.
Every result is verified.
"""

import argparse
import os
import time
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

import mixcode


def in_turns(title, first, second, runs):
    """Prints the best time of each, and gives their results."""
    results, best = (first(), second()), [np.inf, np.inf]
    for _ in range(runs):
        for number, function in enumerate((first, second)):
            began = time.process_time()
            function()
            best[number] = min(best[number], time.process_time() - began)
    print(f"{title}: {1000 * best[0]:.1f} / {1000 * best[1]:.1f} ms = {best[0] / best[1]:.2f}")
    return results


def first_rows(flights, level, runs):
    count = 3_000_000
    table = flights.select(["carrier", "dep_delay", "distance"]).take(
        np.arange(count) % len(flights)
    )
    blob = mixcode.compress_table(table.append_column("row", [np.arange(count)]), level, threads=1)
    read = partial(mixcode.decompress_table, blob, threads=1)
    title = f"Level {level}, the first 1,000 of {count:,} rows / all"
    part, whole = in_turns(title, partial(read, filter=pc.field("row") < 1000), read, runs)
    return part.equals(whole[:1000])


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--runs", type=int, default=5)
    options = parser.parse_args()
    pa.set_cpu_count(1)
    flights = csv.read_csv(max(options.folder.rglob("flights.csv"), key=os.path.getsize))
    if not all(first_rows(flights, level, options.runs) for level in (0, 6)):
        raise SystemExit("a result is wrong")


if __name__ == "__main__":
    main()
