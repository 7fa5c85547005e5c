"""From the networks' logits to a label's code."""

from typing import Any

import numpy as np

from mixcode import Channel, exact, kernel, lanes, native
from mixcode.models.regression.v1.learning.networks import WIDTH, padded
from mixcode.models.regression.v1.learning.switching import Switcher

_SHARPNESS = np.array([0.5, 0.8, 1.15, 1.6, 2.3])  # the inverses of temperatures
_FLOOR = 1e-9


@kernel
def _softmax(logits: Any, classes: int, sharpness: float, chances: Any) -> None:
    top, total = logits[0], lanes.splat(0.0, WIDTH)
    for index in range(1, classes):
        top = max(top, logits[index])
    for first in range(0, classes, WIDTH):
        below = lanes.convert(lanes.load(logits, first, WIDTH) - top, np.float64) * sharpness
        odds = exact.exp(lanes.minimum(lanes.maximum(below, -40.0), 0.0))
        odds = lanes.select(lanes.ramp(np.int64, WIDTH) < classes - first, odds, 0.0)
        lanes.store(chances, first, odds)
        total += odds
    scale = 1 / lanes.total(total)
    for first in range(0, classes, WIDTH):
        lanes.store(chances, first, lanes.load(chances, first, WIDTH) * scale)


@native(boundscheck=False)
class Labels:
    """The experts are the uniform code, the counts so far, and at each temperature each network
    and the mean of all but the first."""

    def __init__(self, classes: int, nets: int) -> None:
        self.outputs, self.nets = classes, nets
        experts = 2 + (nets + 1) * len(_SHARPNESS)
        prior = np.ones(experts)
        prior[:2], prior[-len(_SHARPNESS) :] = 3, nets
        self.switcher = Switcher(prior)
        self.forecasts = np.zeros((experts, padded(classes)))
        self.forecasts[0, :classes] = 1 / classes
        self.counts, self.mixed = np.full(classes, 0.5), np.zeros(classes)
        self.mean, self.chances = np.zeros(padded(classes), np.float32), np.zeros(padded(classes))

    def code(self, channel: Channel, nets: Any, row: int, label: int) -> int:
        for index in range(self.outputs):
            self.forecasts[1, index] = self.counts[index] / (row + 0.5 * self.outputs)
        self.mean[:] = 0
        for number in range(self.nets):
            logits = nets[number].outputs[0]
            self._forecast(number, logits)
            for index in range(self.outputs if number else 0):
                self.mean[index] += logits[index] / np.float32(self.nets - 1)
        self._forecast(self.nets, self.mean)
        self.mixed[:] = _FLOOR
        for expert in range(len(self.forecasts)):
            for index in range(self.outputs):
                self.mixed[index] += self.switcher.weights[expert] * self.forecasts[expert, index]
        label = channel.code(self.mixed, label)
        for expert in range(len(self.forecasts)):
            self.switcher.chances[expert] = self.forecasts[expert, label]
        self.switcher.update()
        self.counts[label] += 1
        return int(label)

    def _forecast(self, number: int, logits: Any) -> None:
        for index in range(len(_SHARPNESS)):
            forecast = self.forecasts[2 + number * len(_SHARPNESS) + index]
            _softmax(logits, self.outputs, _SHARPNESS[index], forecast)

    def coarseness(self) -> float:
        return 1.0

    def find_errors(self, logits: Any, label: int, errors: Any) -> None:
        _softmax(logits, self.outputs, 1.0, self.chances)
        for index in range(self.outputs):
            errors[index] = self.chances[index] - (index == label)
