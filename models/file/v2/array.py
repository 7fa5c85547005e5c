"""An array among bytes, or one of pixels. Its content is whatever lies between its rows."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from mixcode import Channel, DamagedError
from mixcode.models.bytes.v1.basics import Bytes
from mixcode.models.differences.v1 import Differences
from mixcode.models.file.v1.block import INT24, MAX_AXES, bytes_of, code_dtype, values_of
from mixcode.models.file.v2.node import Node, Number
from mixcode.models.tensors.v1 import MIXED, TWO_PART, read_values

REPEATED, GIVEN = 3, 4  # methods beside those of `read_values`
_NOTHING = np.zeros(0, np.uint8)
PLAIN, LESS_GREEN = 0, 3  # the other forms are the bits of a value, where several share a byte


class Array(Node):
    kind = "array"
    twin: "Array | None" = None  # a writer's earlier array with the same bytes

    def __init__(
        self,
        start: int = 0,
        dtype: np.dtype = INT24,
        shape: tuple[int, ...] = (),
        gap: int = 0,
        old: Bytes = _NOTHING,
    ) -> None:
        """`gap` bytes follow each entry of the first axis. `old` is the reference, from where it
        has an older version."""
        self.dtype, self.shape, self.gap, self.old = dtype, shape, gap, old
        super().__init__(start, self._size())
        self.method = MIXED
        self.write: Callable[[Channel, np.ndarray], None] | None = None  # with a planner

    def _size(self) -> int:
        return math.prod(self.shape) * self.dtype.itemsize + self.gap * sum(self.shape[:1])

    def describe(self, channel: Channel, number: Number, last: Any) -> int:
        self.method = number(0, self.method)
        same = last is not None and number(1, self.dtype == last.dtype)
        self.dtype = last.dtype if same else code_dtype(channel, self.dtype)
        rank = number(2, len(self.shape) - 1) + 1
        if rank > MAX_AXES or self.method > GIVEN:
            raise DamagedError("an array is impossible")
        self.shape = tuple(number(3, length - 1) + 1 for length in self.shape or (1,) * rank)
        self.gap = number(4, self.gap)
        self.size = self._size()
        return self.gap * self.shape[0]

    def memory(self) -> int:
        from mixcode.models.arrays.v1.code import ArrayCode

        return ArrayCode.memory(math.prod(self.shape)) + 3 * self.size

    def split(self, data: Bytes) -> tuple[np.ndarray, Bytes]:
        """A copy of the values in a stretch, and the gaps."""
        rows = data.reshape(self.shape[0], -1)
        width = rows.shape[1] - self.gap
        values = values_of(rows[:, :width].reshape(-1), self.dtype, self.shape)
        return values, rows[:, width:].flatten()

    def older(self) -> np.ndarray:
        if len(self.old) < self.size:
            raise DamagedError("an array's older version lies outside the reference")
        return self.split(self.old[: self.size])[0]

    def code(self, channel: Channel, data: Bytes, shared: dict[Any, Any]) -> None:
        numbers, stretches = shared.setdefault(Array, ({}, []))
        twin = channel.count(numbers.get(self.twin, 0)) if self.method == REPEATED else 0
        if twin > len(stretches) or (twin and len(stretches[twin - 1]) != len(data)):
            raise DamagedError("an array repeats none of its size")
        stretches.append(data)
        numbers[self] = len(stretches)
        if twin:
            return np.copyto(data, stretches[twin - 1]) if channel.reading else None
        if self.method == GIVEN:
            reference = _NOTHING if shared["given"] is None else shared["given"]
            self.old = reference[channel.count(len(reference) - len(self.old)) :]
        values = self.split(data)[0]
        (self.write or self._read)(channel, values)
        if channel.reading:
            rows = data.reshape(self.shape[0], -1)
            width = rows.shape[1] - self.gap
            rows[:, :width] = bytes_of(values, self.dtype).reshape(len(rows), width)
            rows[:, width:] = self.content.reshape(len(rows), self.gap)

    def _read(self, channel: Channel, values: np.ndarray) -> None:
        if self.method == GIVEN:
            return Differences(channel).code(values, self.older(), [])
        read_values(channel, values, TWO_PART if self.method == REPEATED else self.method)


class Picture(Array):
    """In the form that the array model predicts best."""

    kind, form = "picture", PLAIN

    def describe(self, channel: Channel, number: Number, last: Any) -> int:
        length, self.form = super().describe(channel, number, last), number(7, self.form)
        colourless = self.form == LESS_GREEN and self.shape[-1] < 3
        if (
            max(self.form, len(self.shape)) > 4
            or colourless
            or (self.form and self.dtype != np.uint8)
        ):
            raise DamagedError("a picture is impossible")
        return length

    def memory(self) -> int:
        return Array(0, self.dtype, (*self.shape, 8 // (self.form or 8)), self.gap).memory()

    def formed(self, values: np.ndarray) -> np.ndarray:
        if self.form == LESS_GREEN:
            (colours := values.astype(np.int16))[..., :3] = values[..., [2, 0, 1]]
            colours[..., :2] -= colours[..., 2:3]
            return colours
        if self.form:
            fields = values[..., None] << np.arange(0, 8, self.form, dtype="u1") >> 8 - self.form
            return np.reshape(fields, (*values.shape[:-1], -1))
        return values

    def _read(self, channel: Channel, values: np.ndarray) -> None:
        super()._read(channel, formed := self.formed(values))
        if self.form == LESS_GREEN:
            formed[..., :2] += formed[..., 2:3]
            values[..., [2, 0, 1]], values[..., 3:] = formed[..., :3], formed[..., 3:]
        elif self.form:
            shifts = np.arange(0, 8, self.form, dtype="u1")[::-1]
            np.bitwise_or.reduce(formed.reshape(*values.shape, -1) << shifts, -1, out=values)
