"""The expected size of a residual, and what its neighbours' residuals say of its sign."""

import numpy as np

from mixcode import lanes, native
from mixcode.lanes import Lanes
from mixcode.models.arrays.v1.engine.least_squares import BORDERS, GROUP
from mixcode.models.arrays.v1.types import Floats

NEIGHBOURS = 16
FEATURES = 32  # the neighbours' residuals, 8 running means and the fit's first 8 distances
BATCH = 16  # values between changes of the weights
LMS_RATE = 1 / 32
JUMP = 16.0  # a residual counts as at most this many scales, or an outlier would linger
MAX_SURPRISE = 4.0
LEAST_SHARE = 2.0**-13  # of the scale that a feature keeps, so that its weight can grow again
_JOIN_8, _JOIN_16 = tuple(range(16)), tuple(range(32))
# The first mean never moves, and so is a constant term.
_RATES = np.array([0, 1 / 4, 1 / 8, 1 / 16, 1 / 32, 1 / 64, 1 / 256, 1 / 1024])
_FIRST_WEIGHTS = np.array([0.08] * 4 + [0.03] * 12 + [0.001] + [0.05] * 7 + [0.0] * 8)


@native(boundscheck=False)
class ScaleModel:
    """A sum of sizes with positive weights, which climb the likelihood of a Laplace residual."""

    def __init__(self, offsets: list[int], first_scale: float) -> None:
        self.offsets = np.array(offsets)
        self.means = np.full(GROUP, first_scale)
        self.weights = lanes.aligned((BORDERS, FEATURES), np.float64)
        self.weights[:] = _FIRST_WEIGHTS
        self.offered = lanes.aligned((BORDERS, FEATURES), np.float64)
        self.earned = lanes.aligned((BORDERS, FEATURES), np.float64)
        self.lms_weights = lanes.aligned(NEIGHBOURS, np.float64)
        self.seen = np.zeros(BORDERS, np.int64)

    def around(self, residuals: Floats, at: int) -> Lanes:
        return lanes.gather_around(residuals, at, self.offsets, 0, NEIGHBOURS)

    def features(self, around: Lanes, distances: Lanes) -> Lanes:
        others = lanes.shuffle(lanes.load(self.means, 0, GROUP), distances, _JOIN_8)
        return lanes.absolute(lanes.shuffle(around, others, _JOIN_16))

    def predict(self, features: Lanes, border: int) -> float:
        return float(lanes.total(features * lanes.load(self.weights, border * FEATURES, FEATURES)))

    def correction(self, around: Lanes) -> float:
        """The part of the centre's residual that its neighbours' residuals foretell."""
        return float(lanes.total(around * lanes.load(self.lms_weights, 0, NEIGHBOURS)))

    def update_lms(self, around: Lanes, residual: float, scale: float) -> None:
        energy = lanes.total(around * around) + NEIGHBOURS * scale * scale + residual * residual
        step = around * (residual * LMS_RATE / energy)
        lanes.store(self.lms_weights, 0, lanes.load(self.lms_weights, 0, NEIGHBOURS) + step)

    def usual(self) -> float:
        return float(self.means[GROUP - 1])

    def track(self, size: float, least: float) -> None:
        means = lanes.load(self.means, 0, GROUP)
        change = lanes.minimum(size, means * JUMP + least) - means
        lanes.store(self.means, 0, means + change * lanes.load(_RATES, 0, GROUP))

    def update(self, features: Lanes, border: int, size: float, scale: float) -> None:
        inverse_scale = 1.0 / scale
        at, shares = border * FEATURES, features * inverse_scale
        surprise = lanes.minimum(size * inverse_scale, MAX_SURPRISE)
        offered = lanes.load(self.offered, at, FEATURES) + shares
        earned = lanes.load(self.earned, at, FEATURES) + shares * surprise
        self.seen[border] += 1
        if self.seen[border] & (BATCH - 1) == 0:
            self.reweigh(border, offered, earned)
            offered = earned = offered * 0.75  # the past only steadies the next change
        lanes.store(self.offered, at, offered)
        lanes.store(self.earned, at, earned)

    def reweigh(self, border: int, offered: Lanes, earned: Lanes) -> None:
        """Multiply each weight by the ratio of residuals to scale where its feature was large."""
        rate = 0.5 + 256.0 / (128 + self.seen[border])
        inverse = 1.0 / (offered + 2.0**-20)
        weights = lanes.load(self.weights, border * FEATURES, FEATURES)
        weights *= 1.0 + (earned - offered) * inverse * rate
        lowest = lanes.minimum(inverse * (LEAST_SHARE * 4 * BATCH), LEAST_SHARE)
        weights = lanes.minimum(lanes.maximum(weights, lowest), 64.0)
        lanes.store(self.weights, border * FEATURES, weights)
