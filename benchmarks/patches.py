"""New versions given old ones: as patches, and one after another in a stream.

    python benchmarks/patches.py DATA/held-out/pairs [patches] [streams] [--model OLD NEW]

Times are CPU time on one thread, after compiling. Every round trip is verified. It needs the
commands `zstd` and `bsdiff`, whose start takes a few milliseconds of their seconds.
"""

import argparse
import lzma
import os
import subprocess
import tempfile
import time
from functools import partial
from pathlib import Path
from statistics import geometric_mean

import hdiffpatch
import numpy as np
from measuring import both_ways, print_head, print_row, trip

import mixcode


def cpu_time():
    times = os.times()
    return time.process_time() + times.children_user + times.children_system


def command(pattern, old):
    def run(data):
        with tempfile.TemporaryDirectory() as folder:
            source, target = Path(folder, "source"), Path(folder, "target")
            source.write_bytes(data)
            words = [word.format(old=old, source=source, target=target) for word in pattern.split()]
            subprocess.run(words, check=True, capture_output=True)
            return target.read_bytes()

    return run


def peers(old):
    zstd = "zstd --single-thread --long --patch-from={old} {source} -o {target}"
    data = old.read_bytes()
    return {
        "zstd -19": (command(zstd + " -19", old), command(zstd + " -d", old)),
        "bsdiff": (
            command("bsdiff {old} {source} {target}", old),
            command("bspatch {old} {target} {source}", old),
        ),
        "HDiffPatch, xz": (
            lambda new: lzma.compress(hdiffpatch.diff(data, new), preset=9 | lzma.PRESET_EXTREME),
            lambda blob: hdiffpatch.apply(data, lzma.decompress(blob)),
        ),
    }


def ours(data, level, given):
    options = {"given": given, "threads": 1}
    write, read = partial(mixcode.compress, level=level), mixcode.decompress
    return trip(data, partial(write, **options), partial(read, **options), runs=2, clock=cpu_time)


def patches(folder):
    pairs = [pair for pair in sorted(folder.iterdir()) if pair.name != "model"]
    columns = [f"-{level}{what}" for level in (0, 6) for what in ("", " / best", " speed / zstd")]
    print_head("Pair", "New", *peers(pairs[0] / "old"), *columns, "Given another / alone")
    ratios = []
    for pair, other in zip(pairs, pairs[2:] + pairs[:2], strict=True):
        old, new = pair / "old", (pair / "new").read_bytes()
        theirs = [trip(new, *codec, clock=cpu_time) for codec in peers(old).values()]
        cells, best = [], min(each.size for each in theirs)
        for mine in ours(new, 0, old), ours(new, 6, old):
            ratios.append((mine.size / best, *mine.speed_over(theirs[0])))
            cells += [f"{mine.size:,}", f"{ratios[-1][0]:.3f}", both_ways(*ratios[-1][1:])]
        unrelated = len(mixcode.compress(new, given=other / "old")) / len(mixcode.compress(new))
        sizes = (f"{each.size:,}" for each in theirs)
        print_row(pair.name, f"{len(new):,}", *sizes, *cells, f"{unrelated:.4f}")
    for level, rows in (0, ratios[::2]), (6, ratios[1::2]):
        size, *speeds = map(geometric_mean, zip(*rows, strict=True))
        print(f"-{level}: {size:.3f} of the best peer, at {both_ways(*speeds)} of zstd's speed")


def noise_versions(rng):
    version = rng.integers(0, 256, 9_000_000, np.uint8)
    for _ in range(8):
        yield version.tobytes()
        version[rng.choice(len(version), 20_000, False)] += rng.integers(1, 256, 20_000, np.uint8)


def nightly_versions(rng):
    """Each night a thousand rows get a new amount."""

    def row(number):
        return b"%d,%d,%.2f\n" % (number, number * 7919 % 100_003, rng.lognormal(3, 2))

    rows = [row(number) for number in range(850_000)]
    for _ in range(10):
        yield b"".join(rows)
        for number in rng.choice(len(rows), 1000).tolist():
            rows[number] = row(number)


def streams(folder):
    print_head("Versions in one stream", "Level", "First", "Bytes for each later change")
    for make, changes in (noise_versions, 20_000), (nightly_versions, 1000):
        versions = list(make(np.random.default_rng(0)))
        for level in 0, 6:
            write = partial(mixcode.compress, level=level)
            first, whole = len(write(versions[0])), b"".join(versions)
            size = trip(whole, write, mixcode.decompress).size
            each = (size - first) / (len(versions) - 1) / changes
            print_row(make.__name__, level, f"{first:,}", f"{each:.2f}")


def model(old, new):
    print_head("Weights", "Level", "Size", "MB/s")
    data = new.read_bytes()
    for level in 0, 6:
        size, *seconds = ours(data, level, old)
        speeds = both_ways(*len(data) / np.array(seconds) / 1e6)
        print_row(new.name, level, f"{size / len(data):.3f}", speeds)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("parts", nargs="*", default=["patches", "streams"])
    parser.add_argument("--model", nargs=2, type=Path, help="two safetensors files")
    arguments = parser.parse_args()
    for part in arguments.parts:
        {"patches": patches, "streams": streams}[part](arguments.folder)
    if arguments.model:
        model(*arguments.model)
