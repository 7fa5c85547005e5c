"""The Burrows–Wheeler transform of some bytes, as runs under move-to-front."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mixcode import kernel, lanes
from mixcode.exact import bit_length
from mixcode.models.bytes.v1.basics import Bytes
from mixcode.models.fast_bytes.v1 import move_to_front as mtf
from mixcode.models.fast_bytes.v1.burrows_wheeler import CHAIN_UNIT, Transform, chain_length
from mixcode.models.fast_bytes.v1.move_to_front import SYMBOLS, WIDTH, Runs
from mixcode.plugin import TABLE_LANES

_RANK_LIMIT = 8
_AHEAD = 32  # suffixes whose bytes are on their way


@contextmanager
def _keeping_cores() -> Iterator[None]:
    """Under OMP_PROC_BIND or OMP_PLACES, OpenMP pins the thread that loads it to one core."""
    cores = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else None
    try:
        yield
    finally:
        if cores and cores != os.sched_getaffinity(0):
            os.sched_setaffinity(0, cores)


with _keeping_cores():
    from pydivsufsort import divsufsort
    from pydivsufsort.dll import libdivsufsort


def transform(data: Bytes) -> Transform:
    size, length = len(data), chain_length(len(data))
    rows = np.zeros(-(-size // length) + 1, np.int64)
    runs = np.empty(size + 2 * TABLE_LANES, np.uint32)
    count = _find_runs(data, _suffix_array(data), length, rows, runs)
    _move_to_front(runs[:count])
    runs = runs[: mtf.steps_for(count) * TABLE_LANES]
    runs[count:] = 0
    return Transform(runs, count, _RANK_LIMIT, rows)


def _suffix_array(data: Bytes) -> NDArray[np.int32]:
    # Where it is built with OpenMP, its own threads would ignore `threads` and hang after a fork.
    if hasattr(libdivsufsort, "omp_set_num_threads"):
        libdivsufsort.omp_set_num_threads(1)
        if libdivsufsort.omp_get_proc_bind():
            with _keeping_cores():  # it pins every other thread too, once, at its first transform
                divsufsort(b"aba")
    return np.asarray(divsufsort(data.tobytes()))  # an array would leak a ctypes class


@kernel
def _find_runs(data: Bytes, suffixes: Any, length: int, rows: Any, runs: Runs) -> int:
    """Row 0 is the empty suffix. Gives the number of runs."""
    size = len(data)
    last, row, start, count = np.int64(data[size - 1]), 1, 0, 0
    runs[0] = 1 << 8 | last
    for index in range(size):
        lanes.prefetch(data, lanes.load(suffixes, min(index + _AHEAD, size - 1), 0) - 1)
        suffix = np.int64(lanes.load(suffixes, index, 0))
        if lanes.rarely(suffix == 0):
            rows[-1] = row
            continue
        if lanes.rarely((size - suffix) & CHAIN_UNIT - 1 == 0) and (size - suffix) % length == 0:
            rows[(size - suffix) // length] = row
        symbol = np.int64(lanes.load(data, suffix - 1, 0))
        count, start = count + (symbol != last), lanes.select(symbol != last, row, start)
        last, row = symbol, row + 1
        lanes.store(runs, count, row - start << 8 | symbol)
    return count + 1


@kernel
def _move_to_front(runs: Runs) -> None:
    """Replace each run's byte by its rank."""
    recent = lanes.scratch(np.uint8, SYMBOLS)
    for place in range(SYMBOLS):
        recent[place] = place
    for index in range(len(runs)):
        run, rank = np.int64(lanes.load(runs, index, 0)), 0
        found = lanes.mask_bits(lanes.load(recent, 0, WIDTH) == np.uint8(run))
        while lanes.rarely(found == 0):
            rank += WIDTH
            found = lanes.mask_bits(lanes.load(recent, rank, WIDTH) == np.uint8(run))
        rank += bit_length(found) - 1
        mtf.move_up(recent, 0, rank, mtf.next_rank(rank, run >> 8, _RANK_LIMIT))
        lanes.store(runs, index, run & -256 | rank)


def estimate_bits(data: Bytes) -> int:
    """For comparing filters."""
    runs = transform(data).runs
    return int(np.frexp((runs & 255) + 1)[1].sum() + np.frexp(runs >> 8)[1].sum())
