"""How a shape is dealt to the lanes, and which neighbours may then be taps."""

import functools
import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from mixcode import native
from mixcode.compiler.objects.proxies import compiled
from mixcode.models.arrays.v1.engine.least_squares import BATCH, GROUP, WIDEST
from mixcode.models.fast_arrays.v1.engine.history import ACROSS, DOWN
from mixcode.models.fast_arrays.v1.engine.settings import MAX_PHASES
from mixcode.models.fast_arrays.v1.engine.wavefront import Wavefront
from mixcode.models.fast_arrays.v1.syntax import Fields
from mixcode.models.survey.sampling import places_in
from mixcode.plugin import TABLE_LANES as LANES

# A row of the sample holds the difference from the west, and the taps.
TARGET, FIRST_TAP = range(2)
ROOM, _FEWEST_ROWS, _PHASE_ROWS, _VALUES_PER_ROW = 2048, 256, 128, 192  # of a sample

_Taps = list[tuple[int, tuple[int, ...]]]

# Neighbours as steps back along (channels, columns, rows, planes, volumes), the likeliest first.
_IN_SERIES: _Taps = [(ACROSS, (0, back)) for back in range(1, 23)]
_IN_CHANNELS: _Taps = [
    *((track, (back,)) for back in (1, 2, 3) for track in (ACROSS, DOWN)),
    *((ACROSS, (1, 1)), (DOWN, (1, 1)), (ACROSS, (1, 0, 1)), (ACROSS, (1, -1, 1))),
]
_IN_ROWS: _Taps = [
    *((ACROSS, (0, *back)) for back in ((0, 1), (1, 0), (-1, 1), (1, 1), (2, 0), (0, 2))),
    *((DOWN, (0, *back)) for back in ((1, 0), (0, 1), (-1, 1))),
]
_FURTHER_IN_ROWS: _Taps = [
    *((ACROSS, (0, *back)) for back in ((-1, 2), (1, 2), (2, 1), (3, 0), (-2, 2), (0, 3))),
    *((DOWN, (0, *back)) for back in ((1, 1), (2, 0), (0, 2))),
]
_IN_PLANES: _Taps = [
    *((ACROSS, (0, *back, 1)) for back in ((0, 0), (0, 1), (1, 0), (-1, 0), (0, -1), (-1, 1))),
    *((DOWN, (0, *back, 1)) for back in ((0, 0), (0, -1), (0, 1))),
    *((track, back) for back in ((0, 0, 0, 2), (0, 0, 0, 0, 1)) for track in (ACROSS, DOWN)),
    *((ACROSS, (0, 0, 1, 2)), (ACROSS, (0, 1, 1, 1))),
]


@native(boundscheck=False)
@dataclass(frozen=True)
class Geometry:
    wavefront: Wavefront
    near: Fields  # the lags of three neighbours for the context
    early: Fields  # the same, with none from the step before
    candidates: Fields  # as the format spells a tap: twice its lag, plus its track
    strides: Fields  # of the axes, the last first
    picks: Fields  # the places of a full sample in phase 0, with space for all of those
    spread: Fields  # the places of a sample from all over
    flat: bool  # there are no rows


def _wavefronts(count: int, strides: list[int], lengths: tuple[int, ...]) -> Iterator[Wavefront]:
    """With rows, the best first: a row to each lane, a plane to each, or a stretch of rows."""
    west, row = strides[:2]
    rows = lengths[-2]
    for skew in 2 * west, west:
        yield Wavefront(count, row, skew, row, rows, west, row)
    if len(lengths) > 2:
        for skew in row + west, 2 * west:
            yield Wavefront(count, strides[2], skew, row, rows, west, row)
    stretch = -(-count // row // LANES)
    if stretch > 1:
        rows = rows if len(lengths) > 2 else stretch
        yield Wavefront(count, stretch * row, 0, row, rows, west, row)


def _reaches(wavefront: Wavefront, lag: int) -> bool:
    return 0 < 2 * lag <= wavefront.count and 0 < wavefront.locate(lag)[0] <= wavefront.steps()


@functools.lru_cache(maxsize=256)
def geometry_of(shape: tuple[int, ...]) -> tuple[Geometry, int]:
    """With the width of a sample's row. A short last axis holds channels, with their own taps."""
    count, shape = math.prod(shape), tuple(length for length in shape if length > 1)
    west = shape[-1] if len(shape) > 1 and shape[-1] <= MAX_PHASES <= count // shape[-1] else 1
    lengths = shape[:-1] if west > 1 else shape
    strides = list(itertools.accumulate(lengths[:0:-1], int.__mul__, initial=west))
    axes = [stride for stride in dict.fromkeys([*strides[:3], 1]) if 2 * stride <= count]
    wavefronts = _wavefronts(count, strides, lengths) if len(lengths) > 1 else ()
    quick = (each for each in wavefronts if each.lap() >= 0 and each.steps() <= count // 14 + 96)
    wavefront = next(quick, None)
    flat = wavefront is None
    if wavefront is None:
        width = max(-(-count // west // LANES), 2) * west
        wavefront = Wavefront(count, width, 0, width, 0, west, 1 if west > 1 else 2)
        strides, steps, thirds = [west], _IN_SERIES, [west]
    else:
        steps = _IN_ROWS + _IN_PLANES + _FURTHER_IN_ROWS
        thirds = [*strides[2:3], strides[1] - west, strides[1] + west, west]
    taps = (
        (sum(map(int.__mul__, back, [1, *strides])), track)
        for track, back in (_IN_CHANNELS if west > 1 else []) + steps
        if len(back) <= len(strides) + 1
    )
    spelt = dict.fromkeys(2 * lag + track for lag, track in taps if _reaches(wavefront, lag))
    candidates = [*spelt][: WIDEST - FIRST_TAP]
    third = next(lag for lag in thirds if _reaches(wavefront, lag))
    near = west, west if flat else wavefront.north, third
    first = (max(candidates) // 2 + max(wavefront.north, west)) // west + 1
    most = min(max(count // _VALUES_PER_ROW, _FEWEST_ROWS), ROOM // 2)
    picks = west * places_in(count // west, max(2 * most // west, _PHASE_ROWS), first)
    spread = places_in(count, min(most, 2 * _FEWEST_ROWS) // BATCH * BATCH)
    lists = [np.array(each, np.int64) for each in (near, _early(wavefront, near), candidates, axes)]
    geometry = Geometry(wavefront, lists[0], lists[1], lists[2], lists[3], picks, spread, flat)
    return compiled(geometry), -(-(FIRST_TAP + len(candidates)) // GROUP) * GROUP


def _early(wavefront: Wavefront, near: tuple[int, ...]) -> tuple[int, ...]:
    """Each lag, or else the nearest to its west that is not from the step before."""

    def moved(lag: int) -> int:
        return lag if wavefront.locate(lag)[0] > 1 else lag + wavefront.west

    lags = list(dict.fromkeys(map(moved, near)))
    lags += [lags[-1] + wavefront.west, lags[0]] if wavefront.west == 1 else [lags[0]] * 2
    return tuple(lags[:3]) if all(_reaches(wavefront, lag) for lag in lags) else ()
