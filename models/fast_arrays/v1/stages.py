"""A column of 32 or 64 bits as a tree of stages. Each has its fields, and then its members."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from mixcode import Channel, DamagedError, kernel
from mixcode.models.arrays.v1.structure.grids import Grid, bits_of
from mixcode.models.fast_arrays.v1.engine.plane import code_plane
from mixcode.models.fast_arrays.v1.maps import FIXED, MAP_FIELDS, ONE, TABLE, code_fine_bits, expand
from mixcode.models.fast_arrays.v1.syntax import MAX_FIELDS, Bits, Fields, code_fields, code_list
from mixcode.plugin import TABLE_LANES, TableCode

CONSTANT, PLANE, MAPPED, LISTED, STORED, PATCHED, SUMMED, REPEATED, INTERLEAVED, GRIDDED = range(10)

STRUCTURE = "structure"
MAX_LISTED = 1024
MAX_INTERLEAVED = 256
DEEPEST, _SHALLOW = 32, 4
_EFFORT, _SPARE_EFFORT = 32, 4096  # all stages together hold at most so many times the values
_NO_MISSES = np.zeros(0, np.int32)


@dataclass(frozen=True)
class Plan:
    """A writer's stage: its fields, the values that it holds itself, and its members' plans."""

    fields: Fields
    values: Bits
    members: tuple["Plan", ...] = ()


class Stages:
    """Writes a plan, or reads into a column. Only a reader undoes the stages."""

    def __init__(self, channel: Channel, count: int) -> None:
        self._channel, self._reading = channel, channel.reading
        self._most, self._held, self._depth = _EFFORT * count + _SPARE_EFFORT, 0, 0

    def code(self, values: Bits, plan: Plan | None, label: str = "data") -> None:
        self._held, self._depth = self._held + len(values), self._depth + 1
        if self._held > self._most or self._depth > DEEPEST:
            raise DamagedError("an array has too many stages")
        if self._depth > _SHALLOW:  # or else the array's own reserve covers them
            self._channel.reserve(8 * self._held)
        fields = plan.fields if plan else np.zeros(MAX_FIELDS, np.int64)
        fields = fields[: code_fields(self._channel, fields)]
        kind = fields.item(0)
        _require(0 <= kind < len(_STAGES) and len(fields) >= _STAGES[kind][1])
        members: Any = iter(plan.members) if plan else None
        _STAGES[kind][0](self, plan.values if plan else values, fields, members, label)
        self._depth -= 1

    def _member(self, members: Any, buffer: Bits, label: str) -> Bits:
        """Read the next member into `buffer`, or write it."""
        plan = members and next(members)
        self.code(buffer, plan, label)
        return plan.values if plan else buffer

    def _constant(self, values: Bits, fields: Fields, members: Any, label: str) -> None:
        if self._reading:
            values[:] = fields[1:2]

    def _plane(self, values: Bits, fields: Fields, members: Any, label: str) -> None:
        _require(values.itemsize == 4)
        code_plane(self._channel, values, fields, label)

    def _listed(self, values: Bits, fields: Fields, members: Any, label: str) -> None:
        origin, chained, usual = fields[1:4].tolist()
        _require(len(values) <= MAX_LISTED and 0 <= usual <= 64)
        wide = np.zeros(len(values), np.int64) if self._reading else values.astype(np.int64)
        self._channel.label(label)
        code_list(self._channel, wide, origin, chained, usual)
        self._channel.label(STRUCTURE)
        if self._reading:
            values[:] = wide

    def _stored(self, values: Bits, fields: Fields, members: Any, label: str) -> None:
        self._channel.label(label)
        self._channel.plain(values.view(np.uint32))
        self._channel.label(STRUCTURE)

    def _mapped(self, values: Bits, fields: Fields, members: Any, label: str) -> None:
        kind, size, *_, missed = fields[1:MAP_FIELDS].tolist()
        table, misses, count = values[:0], _NO_MISSES, len(values)
        _require(0 <= missed <= count and (kind != TABLE or 0 < size <= count))
        if kind == TABLE:
            table = self._member(members, np.empty(size, values.dtype), STRUCTURE)
        keys = self._member(members, values.view(np.int32)[-count:], label)
        if kind == FIXED:
            _require(values.itemsize == 4 and not missed)
            with TableCode(self._channel, 0, 1, 2 * (count // TABLE_LANES + 1), label) as coder:
                code_fine_bits(coder, fields, keys, values)
            return
        if missed:
            misses = self._member(members, np.empty(missed, np.int32), label)
        if self._reading:
            expand(fields, keys, table, misses, values)

    def _patched(self, values: Bits, fields: Fields, members: Any, label: str) -> None:
        count = fields.item(1)
        _require(0 < count <= len(values))
        self._member(members, values, label)
        gaps = self._member(members, np.empty(count, np.int32), label)
        patches = self._member(members, np.empty(count, values.dtype), label)
        if self._reading:
            _add_patches(values, gaps, patches)

    def _summed(self, values: Bits, fields: Fields, members: Any, label: str) -> None:
        self._member(members, values, label)
        if self._reading:
            _add_up(values, fields.item(1))

    def _repeated(self, values: Bits, fields: Fields, members: Any, label: str) -> None:
        count = fields.item(1)
        _require(0 < count <= len(values))
        news = np.zeros(count + 1, values.dtype)
        self._member(members, news[:count], label)
        distances = self._member(members, np.empty(len(values), np.int32), label)
        if self._reading:
            _look_back(values, distances, news)

    def _interleaved(self, values: Bits, fields: Fields, members: Any, label: str) -> None:
        period = fields.item(1)
        _require(1 < period <= MAX_INTERLEAVED and not len(values) % period)
        buffer = np.empty(len(values) // period, values.dtype)
        for first in range(period):
            self._member(members, buffer, label)
            if self._reading:
                values[first::period] = buffer

    def _gridded(self, values: Bits, fields: Fields, members: Any, label: str) -> None:
        _require(values.itemsize == 8)
        self._member(members, values, label)
        if self._reading:
            grid = Grid(*(fields[1:4] ^ (ONE, ONE, 0)).view(np.float64).tolist())
            with np.errstate(all="ignore"):
                values[:] = bits_of(grid.points(values, np.dtype(np.float64)))


# Each kind's method, and how many fields it needs.
_STAGES = (
    (Stages._constant, 2),
    (Stages._plane, 1),
    (Stages._mapped, MAP_FIELDS),
    (Stages._listed, 4),
    (Stages._stored, 1),
    (Stages._patched, 2),
    (Stages._summed, 2),
    (Stages._repeated, 2),
    (Stages._interleaved, 2),
    (Stages._gridded, 4),
)


def _require(condition: bool) -> None:
    if not condition:
        raise DamagedError("an array's description holds a number that is out of range")


@kernel
def _add_up(values: Bits, total: int) -> None:
    for index in range(len(values)):
        total += values[index]
        values[index] = total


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
    """A distance of 0 takes the next new value. `news` has one to spare."""
    taken = 0
    for index in range(len(values)):
        distance = distances[index]
        values[index] = news[taken]
        taken += distance == 0
        if not 0 <= distance <= index or taken == len(news):
            raise DamagedError("an array repeats a value that it does not have")
        values[index] = values[index - distance]
