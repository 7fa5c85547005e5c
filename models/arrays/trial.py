"""Estimates what an engine would spend on a plane, by encoding stretches of it."""

from typing import Any

import numpy as np

from mixcode import Encoder
from mixcode.models.arrays.engine.recall import Keys
from mixcode.models.arrays.frame import Frame

WARMING, COUNTED = (0, 5), (2, 7, 4, 1, 6, 3)  # eighths of the plane, in no trend
STRETCHES = len(WARMING) + len(COUNTED)
WHOLE_TRIAL = 3072  # values; a plane no longer than this is tried whole


class _Stretches:
    """A code whose symbols are the starts and stops of what the engine is to encode."""

    def __init__(self, engine: Any, keys: Keys) -> None:
        self.engine, self.keys = engine, keys

    def start(self) -> "_Stretches":
        return _Stretches(self.engine, self.keys)  # the same engine, not a copy

    def code(self, channel: Any, bounds: Keys) -> None:
        for start, stop in bounds.reshape(-1, 2).tolist():
            self.engine.run(channel, self.keys, start, stop)


def trial_bits(engine: Any, keys: Keys, frame: Frame, decisions: float = 1.0) -> float:
    """The more `decisions` a value takes, the fewer values are tried."""
    encoder, stretches = Encoder(), _Stretches(engine, keys)

    def length_after(bounds: Any) -> int:
        encoder.write(bounds, stretches)
        return len(encoder.finish())

    length = min(max(int(frame.count / (24 + 4 * decisions)), WHOLE_TRIAL), 32768) // STRETCHES
    if frame.count <= WHOLE_TRIAL + STRETCHES:
        return length_after([0, frame.size])
    starts = (2 * np.array(WARMING + COUNTED) + 1) * frame.count // (2 * STRETCHES)
    bounds = starts[:, None] + np.array([-length // 2, length // 2])
    if frame.places is not None:
        bounds = frame.places[bounds]
    warm = length_after(bounds[: len(WARMING)])
    return (length_after(bounds[len(WARMING) :]) - warm) * frame.count / (len(COUNTED) * length)
