"""Tables of vectors that are summed to predict, and moved together to learn."""

import numpy as np

from mixcode import lanes, native
from mixcode.models.bytes.engine.basics import LANES, at


@native(boundscheck=False)
class Rows:
    """Each step picks `picks` rows. The rate falls from `1 + boost` times its floor, as 1/t."""

    def __init__(self, rows: int, picks: int, rate: float, boost: float, patience: float) -> None:
        self.table = lanes.aligned((rows, LANES), np.float32)
        self.picked = np.zeros(picks, np.int64)
        self.rate = np.float32(rate)
        self.boost = np.float32(boost)
        self.cooling = np.float32(1 / (boost * patience))

    def pick(self, turn: int, row: int) -> lanes.Lanes:
        lanes.store(self.picked, turn, row * LANES)
        return lanes.load(self.table, row * LANES, LANES)

    def learn(self, direction: lanes.Lanes) -> None:
        step = direction * (self.rate + self.rate * self.boost)
        self.boost -= self.boost * self.boost * self.cooling
        for turn in range(len(self.picked)):
            start = at(self.picked, turn)
            lanes.store(self.table, start, lanes.load(self.table, start, LANES) + step)
