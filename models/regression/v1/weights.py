"""Sending real weights by dithered quantisation."""

import numpy as np

from mixcode import Channel
from mixcode.models.distributions.v1.continuous import Gaussian
from mixcode.models.regression.v1.perceptron import Floats


def dither(key: int, stream: int, count: int) -> Floats:
    """Numbers uniform on [−½, ½), from the SplitMix64 generator."""
    state = np.arange(1, count + 1, dtype=np.uint64) + np.uint64((2 * key + stream) << 24)
    state *= np.uint64(0x9E3779B97F4A7C15)
    for shift, multiplier in (30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1):
        state = (state ^ (state >> np.uint64(shift))) * np.uint64(multiplier)
    return (state >> np.uint64(11)).astype(np.float64) / (1 << 53) - 0.5


def send_weights(
    channel: Channel, weights: Floats, priors: Floats, steps: Floats, shifts: Floats
) -> Floats:
    """Send weights rounded to (integer + shift) × step, and return them as rounded."""
    integers = np.rint(weights / steps - shifts).astype(np.int64)
    integers = Gaussian(-shifts, priors / steps).code(channel, integers, "weights")
    return (integers + shifts) * steps
