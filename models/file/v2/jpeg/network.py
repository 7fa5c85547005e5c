"""A hidden layer that adds to the size coder's logits, for the greatest effort."""

from typing import Any

import numpy as np

from mixcode import Constant, kernel, lanes, native
from mixcode.models.bytes.v1.basics import GOLDEN, LANES, at
from mixcode.models.file.v2.jpeg.residuals import CONTEXTS, SET, SizeCoder

_UNITS = Constant(32)
_LAYER = LANES * _UNITS


@native(boundscheck=False)
class DeepSizeCoder(SizeCoder):
    """The units see the logarithms of the features, and a row for each context."""

    def __init__(self, kinds: int) -> None:
        super().__init__(kinds, 0.002)
        draws = np.arange(kinds * _LAYER, dtype=np.uint64) ** 2 * GOLDEN >> np.uint64(56)
        self.lower = lanes.aligned_copy(((draws - 127.5) / 256).astype(np.float32))
        self.embedded = lanes.aligned(kinds * CONTEXTS * SET * _UNITS, np.float32)
        # The upper layer by unit and by lane, so that neither way needs a sum across lanes.
        self.upper, self.turned = lanes.aligned((2, kinds * _LAYER), np.float32)
        self.inputs, self.errors, self.units = lanes.aligned((3, _UNITS), np.float32)
        self.steps = np.zeros(kinds, np.int64)

    def refine(self, kind: int, level: int, features: lanes.Lanes, logits: lanes.Lanes) -> Any:
        logs = lanes.convert(lanes.reinterpret(features + 0.5, np.int32) >> 20, np.float32)
        lanes.store(self.inputs, 0, (logs - np.float32(960 + max(level, 56))) * 0.06)
        units = lanes.splat(np.float32(0), _UNITS)
        for turn in range(CONTEXTS):
            units += lanes.load(self.embedded, at(self.picked, turn) * _UNITS, _UNITS)
        for index in range(LANES):
            row = lanes.load(self.lower, kind * _LAYER + index * _UNITS, _UNITS)
            units += row * lanes.load(self.inputs, index, 0)
        lanes.store(self.units, 0, lanes.minimum(lanes.maximum(units, 0.0), 16.0))
        for index in range(_UNITS):
            row = lanes.load(self.upper, kind * _LAYER + index * LANES, LANES)
            logits += row * lanes.load(self.units, index, 0)
        return lanes.minimum(lanes.maximum(logits, -99.0), 99.0)

    def learn_more(self, kind: int, error: lanes.Lanes) -> None:
        self.steps[kind] += 1
        rate = np.float32(0.004 + 320 / (20_000 + self.steps[kind]))
        first, units = kind * _LAYER, lanes.load(self.units, 0, _UNITS)
        blame = lanes.splat(np.float32(0), _UNITS)
        lanes.store(self.errors, 0, error)
        for index in range(LANES):
            share = lanes.load(self.errors, index, 0)
            blame += lanes.load(self.turned, first + index * _UNITS, _UNITS) * share
            _add(self.turned, first + index * _UNITS, units * (share * rate))
        for index in range(_UNITS):
            row, unit = first + index * LANES, lanes.load(self.units, index, 0)
            lanes.store(self.upper, row, lanes.load(self.upper, row, LANES) + error * (unit * rate))
        blame = lanes.select(units > 0, blame * rate, 0.0)
        for index in range(LANES):
            _add(self.lower, first + index * _UNITS, blame * lanes.load(self.inputs, index, 0))
        for turn in range(CONTEXTS):
            _add(self.embedded, at(self.picked, turn) * _UNITS, blame * 4.0)


@kernel
def _add(table: Any, place: int, change: lanes.Lanes) -> None:
    lanes.store(table, place, lanes.load(table, place, _UNITS) + change)
