"""The order of a plane's values in the lanes.

The plane is cut into lines of `width`, and lane k takes lines k, k + 32, ... one after another.
It starts `skew` steps after the lane before, so the lines above are always a little ahead.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from mixcode import kernel, lanes, native
from mixcode.lanes import Lanes
from mixcode.models.fast_arrays.v1.syntax import Plane
from mixcode.plugin import TABLE_LANES as LANES

TILE = 64  # steps that are turned between lines and lanes at once
ACTIVE, NO_WEST, NO_NORTH, HOLES = range(4)  # the marks: for each step, sets of lanes
MARKS = 4

_JOINED = (0, 1, 2, 3, 4, 5, 6, 7)
_LOW_ONES, _HIGH_ONES = (0, 8, 1, 9, 4, 12, 5, 13), (2, 10, 3, 11, 6, 14, 7, 15)
_LOW_PAIRS, _HIGH_PAIRS = (0, 1, 8, 9, 4, 5, 12, 13), (2, 3, 10, 11, 6, 7, 14, 15)


@kernel
def among(members: int) -> Lanes:
    """Which lanes are in a set."""
    return lanes.splat(np.int32(members), LANES) << 31 - lanes.ramp(np.int32, LANES) < 0


@native(boundscheck=False)
@dataclass(frozen=True)
class Border:
    """The sets of lanes that have no value at a step, or lack a neighbour."""

    idle: int
    no_west: int
    no_north: int
    no_third: int


@native(boundscheck=False)
@dataclass(frozen=True)
class Marks:
    sets: Plane
    holes: int  # 1: there may be some
    west: int
    lap: int
    backs: tuple[tuple[int, int], ...]  # the west, the north, and the context's three neighbours

    def _at(self, step: int, mark: int) -> int:
        return int(np.int64(lanes.load(self.sets, step * MARKS + mark, 0)))

    def holes_at(self, step: int) -> int:
        return self._at(step, HOLES) if step >= 0 else 0

    def note(self, step: int, holes: int) -> None:
        lanes.store(self.sets, step * MARKS + HOLES, np.int32(holes))

    def _beside_holes(self, step: int, back: tuple[int, int]) -> int:
        upper, lower = self.holes_at(step - back[0]), self.holes_at(step - back[0] - self.lap)
        return (upper << LANES | lower & (1 << LANES) - 1) << back[1] >> LANES

    def border(self, step: int, ahead: int) -> Border:
        """Ahead, the context's first two neighbours stand for the west and the north."""
        no_west, no_north, no_third = self._at(step, NO_WEST), self._at(step, NO_NORTH), 0
        if self.holes:
            no_west |= self._beside_holes(step, self.backs[2] if ahead else self.backs[0])
            no_north |= self._beside_holes(step, self.backs[3] if ahead else self.backs[1])
            no_third = self._beside_holes(step, self.backs[4])
        return Border(~self._at(step, ACTIVE), no_west, no_north, no_third)


@native(boundscheck=False)
@dataclass(frozen=True)
class Wavefront:
    count: int
    width: int
    skew: int  # 0: the lanes know nothing of each other
    row: int  # the first `west` values of a row have no west neighbour
    rows: int  # unless 0, the first row of every so many has no north neighbours
    west: int  # lags
    north: int

    def steps(self) -> int:
        lines = (self.count - 1) // self.width
        ended = self.start(lines - 1) + self.width if lines else 0
        return max(ended, self.start(lines) + self.count - lines * self.width)

    def start(self, line: int) -> int:
        return line // LANES * self.width + line % LANES * self.skew

    def lap(self) -> int:
        """Steps by which the lanes before lane 0, which are the last ones again, are ahead."""
        return self.width - LANES * self.skew

    def locate(self, lag: int) -> tuple[int, int]:
        """How many steps and how many lanes back the value at this lag is."""
        lines = (lag + self.width // 2) // self.width if self.skew else 0
        return self.start(lines) + lag - lines * self.width, lines % LANES

    def mark(self, marks: Plane, holes: int, lags: tuple[int, ...]) -> Marks:
        """Flip a lane's bit where each run starts and stops, and then add up the flips."""
        rows_left = 0
        for line in range((self.count - 1) // self.width + 1):
            start, lane = self.start(line), 1 << line % LANES
            stop = start + min(self.width, self.count - line * self.width)
            _flip(marks, ACTIVE, start, stop, lane)
            for first in range(start, stop, self.row):
                _flip(marks, NO_WEST, first, min(first + self.west, stop), lane)
                if self.rows and not rows_left:
                    _flip(marks, NO_NORTH, first, min(first + self.row, stop), lane)
                    rows_left = self.rows
                rows_left -= 1
        sets = lanes.splat(np.int32(0), MARKS)
        for first in range(0, len(marks), MARKS):
            sets ^= lanes.load(marks, first, MARKS)
            lanes.store(marks, first, sets)
        at = self.locate
        backs = at(lags[0]), at(lags[1]), at(lags[2]), at(lags[3]), at(lags[4])
        return Marks(marks, holes, self.west, self.lap(), backs)

    def move(self, plane: Plane, first: int, lines: Plane, into_plane: bool) -> None:
        """Copy the values of a tile's steps, which `lines` holds lane after lane."""
        for lane in range(LANES):
            step = max(first, lane * self.skew)
            band, column = divmod(step - lane * self.skew, self.width)
            place = (band * LANES + lane) * self.width + column
            while step < first + TILE and place < self.count:
                run = min(first + TILE - step, self.width - column, self.count - place)
                if into_plane:
                    _copy(lines, lane * TILE + step - first, plane, place, run)
                else:
                    _copy(plane, place, lines, lane * TILE + step - first, run)
                step, place, column = step + run, place + run + (LANES - 1) * self.width, 0


@kernel
def _flip(marks: Plane, mark: int, start: int, stop: int, lane: int) -> None:
    marks[start * MARKS + mark] ^= lane
    marks[stop * MARKS + mark] ^= lane


@kernel
def _copy(source: Plane, start: int, target: Plane, place: int, count: int) -> None:
    if count < 8:
        for at in range(7):
            last = min(at, count - 1)
            lanes.store(target, place + last, lanes.load(source, start + last, 0))
        return
    at = 0
    while at < count:
        last = min(at, count - 8)
        lanes.store(target, place + last, lanes.load(source, start + last, 8))
        at += 8


@kernel
def _two_rows(source: Plane, at: int, columns: int) -> Any:
    upper, lower = lanes.load(source, at, 4), lanes.load(source, at + 4 * columns, 4)
    return lanes.shuffle(upper, lower, _JOINED)


@kernel
def transpose(source: Plane, rows: int, columns: int, target: Plane) -> None:
    """Eight rows by four columns at a time."""
    for row in range(0, rows, 8):
        for column in range(0, columns, 4):
            at, to = row * columns + column, column * rows + row
            a, b = _two_rows(source, at, columns), _two_rows(source, at + columns, columns)
            c = _two_rows(source, at + 2 * columns, columns)
            d = _two_rows(source, at + 3 * columns, columns)
            upper, lower = lanes.shuffle(a, b, _LOW_ONES), lanes.shuffle(c, d, _LOW_ONES)
            lanes.store(target, to, lanes.shuffle(upper, lower, _LOW_PAIRS))
            lanes.store(target, to + rows, lanes.shuffle(upper, lower, _HIGH_PAIRS))
            upper, lower = lanes.shuffle(a, b, _HIGH_ONES), lanes.shuffle(c, d, _HIGH_ONES)
            lanes.store(target, to + 2 * rows, lanes.shuffle(upper, lower, _LOW_PAIRS))
            lanes.store(target, to + 3 * rows, lanes.shuffle(upper, lower, _HIGH_PAIRS))
