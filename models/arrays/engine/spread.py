"""The expected size of an error, and what its neighbours' errors say of its sign."""

import numpy as np

from mixcode import lanes, native
from mixcode.lanes import Lanes
from mixcode.models.arrays.engine.centre import GROUP, ROLES, Floats

NEIGHBOURS = 16
CLUES = 32  # the neighbours' errors, 8 running means and the centre's first 8 distances
BATCH = 16  # values between changes of the weights
ECHO_RATE = 1 / 32
JUMP = 16.0  # an error counts as at most this many times the expected, or an outlier would linger
MOST_SURPRISE = 4.0
LEAST_SHARE = 2.0**-13  # of the scale that a clue keeps, so that its weight can grow again
_JOIN_8, _JOIN_16 = tuple(range(16)), tuple(range(32))
# The first mean never moves, and so is a constant term.
_RATES = np.array([0, 1 / 4, 1 / 8, 1 / 16, 1 / 32, 1 / 64, 1 / 256, 1 / 1024])
_FIRST_WEIGHTS = np.array([0.08] * 4 + [0.03] * 12 + [0.001] + [0.05] * 7 + [0.0] * 8)


@native(boundscheck=False)
class Spread:
    """A sum of sizes with positive weights, which climb the likelihood of a Laplace error."""

    def __init__(self, offsets: list[int], typical: float) -> None:
        self.offsets = np.array(offsets)
        self.means = np.full(GROUP, typical)
        self.weights = lanes.aligned((ROLES, CLUES), np.float64)
        self.weights[:] = _FIRST_WEIGHTS
        self.offered = lanes.aligned((ROLES, CLUES), np.float64)
        self.earned = lanes.aligned((ROLES, CLUES), np.float64)
        self.echoes = lanes.aligned(NEIGHBOURS, np.float64)
        self.seen = np.zeros(ROLES, np.int64)

    def around(self, errors: Floats, at: int) -> Lanes:
        return lanes.gather_around(errors, at, self.offsets, 0, NEIGHBOURS)

    def clues(self, around: Lanes, distances: Lanes) -> Lanes:
        others = lanes.shuffle(lanes.load(self.means, 0, GROUP), distances, _JOIN_8)
        return lanes.absolute(lanes.shuffle(around, others, _JOIN_16))

    def predict(self, clues: Lanes, role: int) -> float:
        return float(lanes.total(clues * lanes.load(self.weights, role * CLUES, CLUES)))

    def echo(self, around: Lanes) -> float:
        """The part of the centre's error that its neighbours' errors foretell."""
        return float(lanes.total(around * lanes.load(self.echoes, 0, NEIGHBOURS)))

    def update_echo(self, around: Lanes, error: float, scale: float) -> None:
        energy = lanes.total(around * around) + NEIGHBOURS * scale * scale + error * error
        step = around * (error * ECHO_RATE / energy)
        lanes.store(self.echoes, 0, lanes.load(self.echoes, 0, NEIGHBOURS) + step)

    def usual(self) -> float:
        return float(self.means[GROUP - 1])

    def track(self, size: float, least: float) -> None:
        means = lanes.load(self.means, 0, GROUP)
        change = lanes.minimum(size, means * JUMP + least) - means
        lanes.store(self.means, 0, means + change * lanes.load(_RATES, 0, GROUP))

    def update(self, clues: Lanes, role: int, size: float, scale: float) -> None:
        inverse_scale = 1.0 / scale
        at, shares = role * CLUES, clues * inverse_scale
        surprise = lanes.minimum(size * inverse_scale, MOST_SURPRISE)
        offered = lanes.load(self.offered, at, CLUES) + shares
        earned = lanes.load(self.earned, at, CLUES) + shares * surprise
        self.seen[role] += 1
        if self.seen[role] & (BATCH - 1) == 0:
            self.reweigh(role, offered, earned)
            offered = earned = offered * 0.75  # the past only steadies the next change
        lanes.store(self.offered, at, offered)
        lanes.store(self.earned, at, earned)

    def reweigh(self, role: int, offered: Lanes, earned: Lanes) -> None:
        """Multiply each weight by how far errors exceeded the scale where its clue was large."""
        rate = 0.5 + 256.0 / (128 + self.seen[role])
        inverse = 1.0 / (offered + 2.0**-20)
        weights = lanes.load(self.weights, role * CLUES, CLUES)
        weights *= 1.0 + (earned - offered) * inverse * rate
        lowest = lanes.minimum(inverse * (LEAST_SHARE * 4 * BATCH), LEAST_SHARE)
        lanes.store(self.weights, role * CLUES, lanes.minimum(lanes.maximum(weights, lowest), 64.0))
