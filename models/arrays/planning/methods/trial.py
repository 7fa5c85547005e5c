"""Estimates what an engine would spend on a plane, by encoding stretches of it."""

from typing import Any

import numpy as np

from mixcode import compiled
from mixcode.entropy.writer import message, new_writer
from mixcode.models.arrays.v1.domain import Domain
from mixcode.models.arrays.v1.types import Keys

WARMING, COUNTED = (0, 5), (2, 7, 4, 1, 6, 3)  # eighths of the plane, in no trend
STRETCHES = len(WARMING) + len(COUNTED)
LONGEST_TRIAL = 65536
WHOLE_TRIAL = 3072  # values; a plane no longer than this is tried whole


class SampledTrial:
    """The same stretches for every engine. The first two only warm it up."""

    def __init__(self, domain: Domain, share: float) -> None:
        """About this share of the values is tried, or all of a short plane."""
        self.warming, self.counted = np.zeros((0, 2), int), np.array([[0, domain.size]])
        self.scale = 1.0
        tried = min(max(int(domain.count * share), WHOLE_TRIAL), LONGEST_TRIAL)
        if domain.count > tried + STRETCHES:
            reach = tried // (2 * STRETCHES)
            middles = (2 * np.array(WARMING + COUNTED) + 1) * domain.count // (2 * STRETCHES)
            bounds = middles[:, None] + np.array([-reach, reach])
            bounds = bounds if domain.places is None else domain.places[bounds]
            self.warming, self.counted = np.split(bounds, [len(WARMING)])
            self.scale = domain.count / (len(COUNTED) * 2 * reach)
        places = np.concatenate([np.arange(*bounds) for bounds in self.counted])
        self.places = places if domain.mask is None else places[~domain.mask[places]]  # counted

    def bits(self, engine: Any, keys: Keys) -> float:
        engine, writer = compiled(engine), new_writer()
        for start, stop in self.warming.tolist():
            engine.run(writer, keys, start, stop)
        warm = len(message(writer))
        for start, stop in self.counted.tolist():
            engine.run(writer, keys, start, stop)
        return (len(message(writer)) - warm) * self.scale
