"""Where a plane's values lie: their shape, their mask, and the columns coded before them."""

import functools
import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from mixcode import Channel, DamagedError
from mixcode.models.arrays.v1.engine.numeric import MASKED
from mixcode.models.arrays.v1.syntax import LABEL
from mixcode.models.arrays.v1.types import NO_KEYS, Array, Bytes, Flags, Floats, Keys

CodePlane = Callable[[Channel, Keys, "Domain"], Keys]  # codes a plane, and gives it back

MAX_REFERENCES = 8
AXES = 4  # neighbours are taken along the last few axes only
DEEPEST = 3  # planes that describe other planes (masks, tables, remainders) nest this far


class Reference(NamedTuple):
    """A reference plane: a coded column, about its own median, and its residuals."""

    values: Floats
    residuals: Floats


def median(values: Array) -> Any:
    """The upper one of two. It centres reference planes, so that choice is format."""
    return np.sort(values)[len(values) // 2]


@dataclass(frozen=True)
class Domain:
    shape: tuple[int, ...]
    mask: Flags | None = None  # flat; these places are not coded, and hold anything
    side_info: Keys = field(default_factory=lambda: NO_KEYS)
    references: list[Reference] = field(default_factory=list)  # latest first
    last: bool = True  # or else coding the plane adds it to the references
    depth: int = 0
    label: str = "data"  # in the ledger: the plane holds the values, or a description of them
    version: int = 1  # of its syntax; a later one is only for a column's own numbers

    @functools.cached_property
    def size(self) -> int:
        return math.prod(self.shape)

    @functools.cached_property
    def count(self) -> int:
        """How many values are present."""
        return self.size - (0 if self.mask is None else int(np.count_nonzero(self.mask)))

    @functools.cached_property
    def strides(self) -> tuple[int, ...]:
        """Innermost first."""
        lengths = [length for length in reversed(self.shape) if length > 1][:-1]
        return tuple(itertools.accumulate(lengths[: AXES - 1], int.__mul__, initial=1))

    def present(self, values: Array) -> Array:
        return values if self.mask is None else values[~self.mask]

    def scatter(self, present: Array) -> Array:
        """The reverse of `present`."""
        if self.mask is None:
            return present
        values = np.zeros(self.size, present.dtype)
        values[~self.mask] = present
        return values

    def add_reference(self, reference: Reference) -> None:
        self.references[:] = reference, *self.references[: MAX_REFERENCES - 1]

    def without(self, mask: Flags) -> "Domain":
        return replace(self, mask=mask if self.mask is None else mask | self.mask)

    def companion(self, side_info: Keys | None = None, data: bool = False) -> "Domain":
        """The domain of a second plane with a value for each of this one's."""
        side_info = self.side_info if side_info is None else self.scatter(self.present(side_info))
        return replace(self.listing(0, data), shape=self.shape, mask=self.mask, side_info=side_info)

    def listing(self, length: int, data: bool = False) -> "Domain":
        """The domain of a list that describes this plane."""
        if not self.may_nest:
            raise DamagedError("an array's planes are nested too deeply")
        return Domain((length,), depth=self.depth + 1, label=self.label if data else LABEL)

    @property
    def may_nest(self) -> bool:
        return self.depth < DEEPEST

    @functools.cached_property
    def places(self) -> Keys | None:
        """Those that are present, if not all are."""
        return None if self.mask is None else np.flatnonzero(~self.mask)

    def borders(self, strides: tuple[int, ...]) -> Bytes:
        """Each place's border class: MASKED, or which of three neighbours are masked or outside."""
        borders = np.zeros(self.size, np.uint8)
        row = strides[1] if len(strides) > 1 else 0
        if row and strides[:2] == self.strides[:2]:
            borders[::row] = 1
            borders[row - 1 :: row] = 4
            plane = self.strides[2] if len(self.strides) > 2 else self.size
            borders.reshape(-1, plane)[:, :row] |= 2
        if self.mask is not None:
            mask = self.mask.view(np.uint8)
            for bit, lag in enumerate((1, row, row - 1) if row > 2 else (1, 2)):
                borders[lag:] |= mask[:-lag] * np.uint8(1 << bit)
            np.putmask(borders, self.mask, MASKED)
        return borders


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
