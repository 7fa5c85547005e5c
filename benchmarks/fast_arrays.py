"""Level 0 beside pcodec's default level and SZ3, on one thread, with checksums.

    python benchmarks/fast_arrays.py FOLDER [lossless] [lossy] [chunks] [hard]

FOLDER holds .npy files. Each time is the least CPU time of several calls, with the two sides taking
turns. The last column is our size over that of pcodec's best level.
"""

import argparse
import time
from functools import partial
from pathlib import Path
from statistics import geometric_mean

import numpy as np
import pcodec
import pysz
from measuring import both_ways, print_head, print_row, trip

import mixcode

RELATIVE_ERRORS = 1e-2, 1e-3, 1e-4
FILL = 1e9  # a field's values beyond this, and NaN, are fill values
CHUNK = 10_000
TURNS, CALLS = 4, 3


def race(*calls):
    """Each one's result, and its best time."""
    results, best = [None] * len(calls), [np.inf] * len(calls)
    for _ in range(TURNS):
        for number, call in enumerate(calls):
            for _ in range(CALLS):
                start = time.thread_time()
                results[number] = call()
                best[number] = min(best[number], time.thread_time() - start)
    return results, best


def compare(array, error, write, read):
    """The ratios of size and of speed each way, what both sides gave back, and our size."""
    ours = partial(mixcode.compress_array, array, max_error=error, level=0, threads=1)
    (blob, other), writing = race(ours, write)
    back, reading = race(partial(mixcode.decompress_array, blob, threads=1), partial(read, other))
    ratios = len(blob) / len(other), writing[1] / writing[0], reading[1] / reading[0]
    return [*ratios], back, len(blob)


def beside_pcodec(array):
    flat = array.ravel()
    flat = flat.view("i8") if flat.dtype.kind in "mM" else flat

    def write(values, **settings):
        config = pcodec.ChunkConfig(enable_8_bit=True, **settings)
        return pcodec.standalone.simple_compress(values, config)

    def same(back, original):
        return back.tobytes() == original.tobytes()

    read = pcodec.standalone.simple_decompress
    row, back, size = compare(array, None, partial(write, flat), read)
    if not all(same(each, array) for each in back):
        raise SystemExit("an array did not come back")
    return [*row, size / trip(flat, partial(write, compression_level=12), read, same=same).size]


def beside_sz3(field, relative):
    """SZ3 knows no fill values. It gets the field with those replaced by the mean, at no charge
    for a mask, or as it is if that is smaller and within the bound."""
    valid = np.abs(field) < FILL
    error = relative * float(np.ptp(field[valid]))
    config = pysz.szConfig()

    def write(values):
        config.errorBoundMode, config.absErrorBound = pysz.szErrorBoundMode.ABS, error
        return pysz.sz.compress(values, config)[0]

    def read(blob):
        return pysz.sz.decompress(blob, field.dtype, field.shape)[0]

    def is_bounded(back):
        return np.abs(back[valid] - field[valid]).max() <= error

    plain = np.where(valid, field, field[valid].mean())
    if not valid.all() and len(blob := write(field)) < len(write(plain)) and is_bounded(read(blob)):
        plain = field
    row, back, _ = compare(field, error, partial(write, plain), read)
    if not all(map(is_bounded, back)) or back[0][~valid].tobytes() != field[~valid].tobytes():
        raise SystemExit("a field broke its bound")
    return row


def report(title, rows):
    def show(label, worst, size, writing, reading, best=None):
        speed = both_ways(writing, reading)
        print_row(label, f"{size:.3f}", worst, speed, f"{best:.3f}" if best else "")

    print_head("", "Size / peer", "Worst", "Speed / peer's", "Size / level 12")
    for name, row in rows.items():
        show(name, "", *row)
    columns = list(zip(*rows.values(), strict=True))
    show(title, f"{max(columns[0]):.3f}", *map(geometric_mean, columns))


def chunk_of(array):
    """From the middle: whole rows where these are short, or else a square of the last two axes."""
    if array.ndim == 1 or array.shape[-1] < 100 or array.size < 100 * array.shape[-1]:
        rows = array.reshape(-1, *array.shape[1:][-1:])
        count = CHUNK // rows[0].size or 1
        return rows[(len(rows) - count) // 2 :][:count].copy()
    rows = array.reshape(-1, array.shape[-1])
    return rows[(len(rows) - 100) // 2 :, (rows.shape[1] - 100) // 2 :][:100, :100].copy()


def hard_cases():
    rng, (y, x) = np.random.default_rng(0), np.mgrid[:300, :400]
    steps = rng.normal(0, 0.01, 200_000) * rng.integers(0, 2, 200_000)
    sine = (np.sin(x / 30) * np.cos(y / 20)).astype(np.float32)
    return {
        "Doubles that step or stand": beside_pcodec(1000 + steps.cumsum())[:3],
        "A sine within 0.001": beside_sz3(sine, 0.001 / np.ptp(sine)),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("sections", nargs="*", default=["lossless", "lossy", "chunks", "hard"])
    options = parser.parse_args()
    arrays = {path.stem: np.load(path) for path in sorted(options.folder.glob("*.npy"))}
    if "lossless" in options.sections:
        report("Lossless", {name: beside_pcodec(array) for name, array in arrays.items()})
    fields = {name: a for name, a in arrays.items() if a.dtype == np.float32 and a.ndim in (2, 3)}
    for relative in RELATIVE_ERRORS if "lossy" in options.sections else ():
        rows = {name: beside_sz3(field, relative) for name, field in fields.items()}
        report(f"{relative:g}", rows)
    if "chunks" in options.sections:
        rows = {name: beside_pcodec(chunk_of(array)) for name, array in arrays.items()}
        report(f"Lossless, {CHUNK:,} values", rows)
    if "hard" in options.sections:
        report("Hard cases", hard_cases())


if __name__ == "__main__":
    main()
