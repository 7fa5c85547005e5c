"""Tables of vectors that are summed to predict, and moved together to learn."""

import numpy as np

from mixcode import lanes, native
from mixcode.models.bytes.v1.basics import LANES, at


@native(boundscheck=False)
class Rows:
    """Each step picks `picks` rows."""

    def __init__(self, rows: int, picks: int, rate: float) -> None:
        self.table = lanes.aligned((rows, LANES), np.float32)
        self.picks = picks
        self.picked = np.zeros(picks, np.int64)
        self.base_rate = self.rate = np.float32(rate)

    def prefetch(self, row: int) -> None:
        lanes.prefetch(self.table, row * LANES)

    def pick(self, turn: int, row: int) -> lanes.Lanes:
        lanes.store(self.picked, turn, row * LANES)
        return lanes.load(self.table, row * LANES, LANES)

    def scale_rate(self, factor: float) -> None:
        self.rate = self.base_rate * np.float32(factor)

    def learn(self, direction: lanes.Lanes) -> None:
        step = direction * self.rate
        for turn in range(self.picks):
            start = at(self.picked, turn)
            lanes.store(self.table, start, lanes.load(self.table, start, LANES) + step)
