"""Estimates what an engine would spend on a plane, by encoding stretches of it."""

import functools
from typing import Any

import numpy as np

from mixcode import Channel, Encoder
from mixcode.models.arrays.engine.recall import Keys
from mixcode.models.arrays.frame import Frame

WARMING, COUNTED = (0, 5), (2, 7, 4, 1, 6, 3)  # eighths of the plane, in no trend
STRETCHES = len(WARMING) + len(COUNTED)
LONGEST_TRIAL = 65536
WHOLE_TRIAL = 3072  # values; a plane no longer than this is tried whole


class _Stretches:
    """A code whose symbols are the starts and stops of what the engine is to encode."""

    def __init__(self, engine: Any, keys: Keys) -> None:
        self.engine, self.keys = engine, keys

    def start(self) -> "_Stretches":
        return _Stretches(self.engine, self.keys)  # the same engine, not a copy

    def code(self, channel: Channel, bounds: Keys) -> None:
        for start, stop in bounds.reshape(-1, 2).tolist():
            self.engine.run(channel, self.keys, start, stop)


class Trial:
    """The same stretches for every engine. The first two only warm it up."""

    def __init__(self, frame: Frame, share: float) -> None:
        """About this share of the values is tried, or all of a short plane."""
        self.warming, self.counted, self.scale = (
            np.zeros((0, 2), int),
            np.array([[0, frame.size]]),
            1.0,
        )
        self.frame = frame
        tried = min(max(int(frame.count * share), WHOLE_TRIAL), LONGEST_TRIAL)
        if frame.count > tried + STRETCHES:
            reach = tried // (2 * STRETCHES)
            middles = (2 * np.array(WARMING + COUNTED) + 1) * frame.count // (2 * STRETCHES)
            bounds = middles[:, None] + np.array([-reach, reach])
            bounds = bounds if frame.places is None else frame.places[bounds]
            self.warming, self.counted = np.split(bounds, [len(WARMING)])
            self.scale = frame.count / (len(COUNTED) * 2 * reach)

    def bits(self, engine: Any, keys: Keys) -> float:
        encoder, stretches = Encoder(), _Stretches(engine, keys)
        encoder.write(self.warming, stretches)
        warm = len(encoder.finish())
        encoder.write(self.counted, stretches)
        return (len(encoder.finish()) - warm) * self.scale

    @functools.cached_property
    def places(self) -> Keys:
        """Those that are counted."""
        places = np.concatenate([np.arange(*bounds) for bounds in self.counted])
        return places if self.frame.holes is None else places[~self.frame.holes[places]]
