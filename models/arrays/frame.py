"""Where a plane's values lie: their shape, their holes, and the columns coded before them."""

import contextlib
import functools
import itertools
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mixcode import Channel
from mixcode.errors import DamagedError
from mixcode.models.arrays.engine.centre import Floats
from mixcode.models.arrays.engine.numeric import HOLE
from mixcode.models.arrays.engine.recall import Keys
from mixcode.models.arrays.fields import LABEL

Flags = NDArray[np.bool_]
CodeList = Callable[[Any, Keys, "Frame"], Keys]  # codes a plane, and gives it back

MOST_SIDES = 8
AXES = 4  # neighbours are taken along the last few axes only
DEEPEST = 3  # planes that describe other planes (masks, tables, remainders) nest this far
NO_TAGS = np.zeros(0, np.int64)
_GOLDEN = 0.6180339887498949


@dataclass(frozen=True)
class Side:
    """A coded column, about its own middle, and the errors made in predicting it."""

    values: Floats
    errors: Floats


@dataclass(frozen=True)
class Frame:
    shape: tuple[int, ...]
    holes: Flags | None = None  # flat; these places are not coded, and hold anything
    tags: Keys = field(default_factory=lambda: NO_TAGS)
    sides: list[Side] = field(default_factory=list)  # latest first
    last: bool = True  # or else coding the plane adds it to the sides
    depth: int = 0
    data: bool = True  # for the ledger: the plane holds the values, not a description of them

    @functools.cached_property
    def size(self) -> int:
        return math.prod(self.shape)

    @functools.cached_property
    def count(self) -> int:
        """How many values are present."""
        return self.size - (0 if self.holes is None else int(np.count_nonzero(self.holes)))

    @functools.cached_property
    def strides(self) -> tuple[int, ...]:
        """Innermost first."""
        lengths = [length for length in reversed(self.shape) if length > 1][:-1]
        return tuple(itertools.accumulate(lengths[: AXES - 1], int.__mul__, initial=1))

    def present(self, values: NDArray[Any]) -> NDArray[Any]:
        return values if self.holes is None else values[~self.holes]

    def spread_out(self, present: NDArray[Any]) -> NDArray[Any]:
        """The reverse of `present`."""
        if self.holes is None:
            return present
        values = np.zeros(self.size, present.dtype)
        values[~self.holes] = present
        return values

    def add_side(self, side: Side) -> None:
        self.sides[:] = side, *self.sides[: MOST_SIDES - 1]

    def without(self, holes: Flags) -> "Frame":
        return replace(self, holes=holes if self.holes is None else holes | self.holes)

    def beside(self, tags: Keys | None = None, data: bool = False) -> "Frame":
        """The frame of a second plane with a value for each of this one's."""
        tags = self.tags if tags is None else self.spread_out(self.present(tags))
        return Frame(self.shape, self.holes, tags, depth=self._deeper, data=data and self.data)

    def listing(self, length: int, data: bool = False) -> "Frame":
        """The frame of a list that describes this plane."""
        return Frame((length,), depth=self._deeper, data=data and self.data)

    @contextlib.contextmanager
    def labelled(self, channel: Channel) -> Iterator[None]:
        channel.label("data" if self.data else LABEL)
        yield
        channel.label(LABEL)

    @property
    def _deeper(self) -> int:
        if self.depth >= DEEPEST:
            raise DamagedError("an array's planes are nested too deeply")
        return self.depth + 1

    @property
    def may_nest(self) -> bool:
        return self.depth < DEEPEST

    @functools.cached_property
    def places(self) -> Keys | None:
        """Those that are present, if not all are."""
        return None if self.holes is None else np.flatnonzero(~self.holes)

    def sample(self, count: int, first: int = 0) -> Keys:
        """Up to `count` present places from `first` on, evenly spread but with no period."""
        places = self.places
        places = None if places is None else places[np.searchsorted(places, first) :]
        total = self.size - first if places is None else len(places)
        if total <= count:
            picks = np.arange(max(total, 0))
        else:
            steps = np.arange(count)
            jitter = steps * _GOLDEN
            picks = ((steps + jitter % 1) * (total / count)).astype(np.int64)
        return first + picks if places is None else places[picks]

    def roles(self, strides: tuple[int, ...]) -> NDArray[np.uint8]:
        """For each place HOLE, or which of the three nearest neighbours are holes or outside."""
        roles = np.zeros(self.size, np.uint8)
        row = strides[1] if len(strides) > 1 else 0
        if row and strides[:2] == self.strides[:2]:
            roles[::row] = 1
            roles[row - 1 :: row] = 4
            plane = self.strides[2] if len(self.strides) > 2 else self.size
            roles.reshape(-1, plane)[:, :row] |= 2
        if self.holes is not None:
            holes = self.holes.view(np.uint8)
            for bit, lag in enumerate((1, row, row - 1) if row > 2 else (1, 2)):
                roles[lag:] |= holes[:-lag] * np.uint8(1 << bit)
            np.putmask(roles, self.holes, HOLE)
        return roles


@functools.cache
def _steps(rank: int) -> Keys:
    """Steps along each axis, innermost first, nearest first; the outer axes count as longer."""
    reach = (40, 5, 3, 2)[rank - 1]
    steps = itertools.product(range(-reach, reach + 1), repeat=rank)

    def distance(step: tuple[int, ...]) -> tuple[int, ...]:
        squares = sum(part * part * (4, 4, 9, 11)[axis] for axis, part in enumerate(step))
        return squares, *map(abs, step[::-1]), *(-part for part in step)

    return np.array(sorted(steps, key=distance)[:256])


@functools.lru_cache(maxsize=256)
def around(strides: tuple[int, ...], size: int) -> list[int]:
    """Distinct offsets on every side within a plane of this size, nearest first, from 0."""
    offsets = (_steps(len(strides)) * strides).sum(axis=1)
    return list(dict.fromkeys([*offsets[abs(offsets) < size].tolist(), *range(-1, -41, -1)]))


@functools.lru_cache(maxsize=256)
def earlier(strides: tuple[int, ...], size: int) -> list[int]:
    """At least 40 offsets of values that come earlier, nearest first, starting with -1."""
    return [offset for offset in around(strides, size) if offset < 0]
