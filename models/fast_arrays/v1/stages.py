"""A column of 32 or 64 bits is a tree of stages. These are their kinds, and how each is undone."""

from dataclasses import dataclass

import numpy as np

from mixcode import DamagedError, kernel, lanes
from mixcode.models.fast_arrays.v1.maps import TABLE, Map, expand
from mixcode.models.fast_arrays.v1.syntax import Bits, Fields, Plane, require

CONSTANT, PLANE, MAPPED, LISTED, STORED, PATCHED, SUMMED, REPEATED, INTERLEAVED, GRIDDED = range(10)
FEWEST_FIELDS = np.array([2, 1, 8, 4, 1, 2, 2, 2, 2, 4])  # of each kind
SMOOTH = GRIDDED + 1  # in place of a whole tree
MAX_LISTED = 1024
MAX_INTERLEAVED = 256
MAX_LAGS = 3  # of a sum; version 1 lists none
_RUN = 8  # values that are summed together


@dataclass(frozen=True)
class Plan:
    """A writer's stage: its fields, the values that it holds itself, and its members' plans."""

    fields: Fields
    values: Bits
    members: tuple["Plan", ...] = ()


@kernel
def members(fields: Fields, count: int, width: int) -> tuple[int, int, int, int]:
    """The length of each member that is alike the stage, and of the narrow one. Then how many are
    alike, and the width of the one that has a value for each of the stage's, if there is one."""
    kind, number = fields[0], fields[min(1, len(fields) - 1)]
    if kind == MAPPED:
        require(0 <= fields[7] <= count and (number != TABLE or 0 < fields[2] <= count))
        return fields[2], fields[7], int(number == TABLE), 4
    if kind in (PATCHED, REPEATED):
        require(0 < number <= count)
        return (number, number, 1, width) if kind == PATCHED else (number, count, 1, 0)
    if kind == INTERLEAVED:
        require(1 < number <= MAX_INTERLEAVED and not count % number)
        return count // number, 0, number, 0
    require(kind != GRIDDED or width == 8)
    return 0, 0, 0, width if kind in (SUMMED, GRIDDED) else 0


@kernel(inline=False)
def undo(fields: Fields, values: Bits, keys: Plane, alike: Bits, narrow: Plane) -> None:
    """One member may lie in the values' own memory. The others are `alike` them, or `narrow`."""
    if fields[0] == CONSTANT:
        values[:] = fields[1]
    elif fields[0] == MAPPED:
        expand(fields, keys, alike, narrow, values)
    elif fields[0] == PATCHED:
        _add_patches(values, narrow, alike)
    elif fields[0] == REPEATED:
        _look_back(values, narrow, alike)
    elif fields[0] == SUMMED:
        require(len(fields) <= 2 + MAX_LAGS)
        for lag in fields[2:-1]:
            _add_up(values, lag, 0)
        _add_up(values, fields[-1] if len(fields) > 2 else 1, fields[1])
    elif fields[0] == INTERLEAVED:
        period, rows = fields[1], len(values) // fields[1]
        for row in range(rows):
            for at in range(period):
                lanes.store(values, row * period + at, lanes.load(alike, at * rows + row, 0))
    elif fields[0] == GRIDDED:
        grid = Map(0, fields[1], fields[2], fields[3], 0, 0, 0)
        for index in range(len(values)):
            point = grid.grid_points(values[index])  # a NaN's sign would depend on the CPU
            values[index] = lanes.reinterpret(point, np.int64) if point == point else 0


@kernel
def _add_up(values: Bits, lag: int, start: int) -> None:
    """Each value gains the sum at the lag before it, or else `start`."""
    require(0 < lag <= len(values))
    stop = lag if 1 < lag < _RUN else len(values) - (len(values) - lag) % _RUN
    totals = lanes.splat(lanes.convert(values[0] + start, values.dtype), _RUN)
    for at in range(lag):
        values[at] += start
    for first in range(lag, stop, _RUN):
        run = lanes.load(values, first, _RUN)
        run = lanes.running_total(run) if lag == 1 else run + lanes.load(values, first - lag, _RUN)
        lanes.store(values, first, run + totals if lag == 1 else run)
        totals += lanes.lane(run, _RUN - 1)
    for at in range(stop, len(values)):
        lanes.store(values, at, lanes.load(values, at, 0) + lanes.load(values, at - lag, 0))


@kernel
def _add_patches(values: Bits, gaps: Bits, patches: Bits) -> None:
    place = -1
    for index in range(len(gaps)):
        place += gaps[index] + 1
        if not 0 <= place < len(values):
            raise DamagedError("a patch lies outside its array")
        values[place] += patches[index]


@kernel
def _look_back(values: Bits, distances: Bits, news: Bits) -> None:
    """A distance of 0 takes the next new value."""
    taken = 0
    for index in range(len(values)):
        distance, new = distances[index], lanes.load(news, min(taken, len(news) - 1), 0)
        taken += distance == 0
        if not 0 <= distance <= index or taken > len(news):
            raise DamagedError("an array repeats a value that it does not have")
        values[index] = lanes.select(distance == 0, new, lanes.load(values, index - distance, 0))
