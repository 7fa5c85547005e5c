"""What the scripts share: a timed round trip that is verified, and rows of Markdown."""

import lzma
import operator
import time
from functools import partial
from typing import NamedTuple

# Speeds are taken at a peer's usual settings, and sizes at its best too.
XZ_USUAL = lzma.compress, lzma.decompress
XZ_BEST = partial(lzma.compress, preset=9 | lzma.PRESET_EXTREME), lzma.decompress
PATIENCE, MAX_RUNS = 0.1, 10  # a quick call is repeated for so many seconds, or so many times


class Trip(NamedTuple):
    size: int
    writing: float  # seconds
    reading: float

    def speed_over(self, other):
        return other.writing / self.writing, other.reading / self.reading


def timed(work, runs=1, clock=time.perf_counter):
    """The best time of at least so many runs, and the result."""
    times = []
    while len(times) < runs or (sum(times) < PATIENCE and len(times) < MAX_RUNS):
        began, result = clock(), work()
        times.append(clock() - began)
    return min(times), result


def trip(original, write, read, runs=1, same=operator.eq, clock=time.perf_counter):
    writing, blob = timed(lambda: write(original), runs, clock)
    reading, restored = timed(lambda: read(blob), runs, clock)
    if not same(restored, original):
        raise SystemExit(f"{read} did not restore what was written")
    return Trip(len(blob), writing, reading)


def both_ways(writing, reading):
    return "/".join(f"{x:,.0f}" if x >= 100 else f"{x:.3g}" for x in (writing, reading))


def print_row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_head(*titles):
    print()
    print_row(*titles)
    print_row(*["---"] * len(titles))
