"""An array of pixels, in the form that the array model predicts best."""

from typing import Any

import numpy as np

from mixcode import Channel, DamagedError
from mixcode.models.file.v2.array import Array
from mixcode.models.file.v2.node import Number

PLAIN, LESS_GREEN = 0, 3  # the other forms are the bits of a value, where several share a byte


class Picture(Array):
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
