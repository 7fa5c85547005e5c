"""The network's message, written once for encoder, decoder and meter. docs/network.md lays it out.

Everything here feeds a probability, so it uses only exact IEEE operations, in a fixed order.
"""

from dataclasses import dataclass, replace
from numbers import Integral

import numpy as np

import mixcode
from mixcode import Channel, exact
from mixcode.errors import ArgumentError, DamagedError
from mixcode.models import Gaussian, StudentT, Uniform
from mixcode.models.regression.hypothesis import Hypothesis
from mixcode.models.regression.moments import Rows
from mixcode.models.regression.noise import MAX_LOG_SCALE, TAILS, Noise
from mixcode.models.regression.perceptron import (
    COARSENESSES,
    INNER,
    MAX_HIDDEN,
    OUTPUT,
    SKIP,
    SPREADS,
    Floats,
    Integers,
    Mask,
    Perceptron,
)
from mixcode.models.regression.units import Frame, send_count

MEAN_STREAM, SCALE_STREAM = 0, 1  # of dither


def checked_key(key: int) -> int:
    if not isinstance(key, Integral) or not 0 <= key < 2**32:
        raise ArgumentError(f"a dither key is a whole number from 0 to 2**32 − 1, not {key!r}")
    return int(key)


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


@mixcode.kernel
def _tanh_in_place(values: Floats) -> None:
    for index in range(len(values)):
        values[index] = exact.tanh(values[index])


@mixcode.kernel
def _exp_in_place(values: Floats) -> None:
    for index in range(len(values)):
        values[index] = exact.exp(values[index])


def exact_exp(values: Floats) -> Floats:
    result = np.array(values, np.float64)
    _exp_in_place(result)
    return result


def exact_sum(weights: Floats, rows: Rows) -> Floats:
    """Σᵢ weightᵢ·xᵢ for each row, added in the order of the columns."""
    total = np.zeros(rows.values.shape[1])
    for column in np.flatnonzero(weights):
        total += weights[column] * rows.values[column]
    return total


def _exact_outputs(net: Perceptron, rows: Rows) -> Floats:
    direct, output, inner = net.split(net.weights)
    total = exact_sum(direct, rows)
    for weight, unit in zip(output, inner, strict=True):
        activity = exact_sum(unit, rows)
        _tanh_in_place(activity)
        total += weight * activity
    return total


def target_distribution(hypothesis: Hypothesis, rows: Rows) -> Gaussian | StudentT:
    """The distribution of each target, in steps from the frame's origin."""
    noise, factors = hypothesis.noise, None
    if hypothesis.scale is not None:
        log_scales = _exact_outputs(hypothesis.scale, rows)
        factors = exact_exp(np.clip(log_scales, -MAX_LOG_SCALE, MAX_LOG_SCALE))
    means = _exact_outputs(hypothesis.mean, rows) / noise.accuracy
    scales = noise.unrounded_scales(noise.variances(factors)) / noise.accuracy
    return noise.distribution(means, np.broadcast_to(scales, means.shape))


@dataclass(frozen=True, eq=False)
class Message:
    """A code for targets in steps. A reader needs only `rows` and `key`."""

    rows: Rows
    key: int
    frame: Frame
    hypothesis: Hypothesis

    @staticmethod
    def blank(rows: Rows, key: int) -> "Message":
        columns, count = rows.values.shape
        return Message(
            rows, key, Frame(), Hypothesis(Perceptron.constant(columns), Noise(count, 0))
        )

    def start(self) -> "Message":
        return replace(self)

    def code(self, channel: Channel, symbols: Integers) -> None:
        frame, given = self.frame.sent(channel), self.hypothesis
        noise = _send_noise(channel, replace(given.noise, exponent=frame.exponent))
        mean = self._send_network(channel, given.mean, noise.mean_step, MEAN_STREAM)
        scale = None
        if channel.code(0.5, int(given.scale is not None), "structure"):
            scale = self._send_network(
                channel, given.scale or given.mean, noise.scale_step, SCALE_STREAM
            )
        distribution = target_distribution(Hypothesis(mean, noise, scale), self.rows)
        symbols[:] = distribution.code(channel, symbols - frame.origin) + frame.origin

    def _send_network(
        self, channel: Channel, net: Perceptron, step: float, stream: int
    ) -> Perceptron:
        net = _send_precisions(channel, _send_structure(channel, net))
        live = net.live
        shifts = dither(self.key, stream, int(live.sum()))
        rounded = send_weights(
            channel, net.weights[live], net.priors[live], net.steps(step)[live], shifts
        )
        return net.with_live_weights(rounded)


def _send_choice(channel: Channel, value: int, allowed: range, label: str) -> int:
    return allowed[int(channel.code(Uniform(len(allowed)), value - allowed.start, label))]


def _send_noise(channel: Channel, noise: Noise) -> Noise:
    level = _send_choice(channel, noise.level, range(noise.levels), "hyperparameters")
    tail = 0
    if channel.code(0.5, int(noise.tail > 0), "structure"):
        tail = _send_choice(channel, noise.tail or 1, range(1, len(TAILS)), "hyperparameters")
    return replace(noise, level=level, tail=tail)


def _send_structure(channel: Channel, net: Perceptron) -> Perceptron:
    hidden = send_count(channel, net.hidden, "structure")
    if channel.reading:
        if hidden > MAX_HIDDEN:
            raise DamagedError("a network has too many hidden units")
        size = net.columns + hidden * (net.columns + 1)
        net = Perceptron(net.columns, np.zeros(size), np.ones(size, bool))
    live = net.live.copy()
    for group in SKIP, INNER:
        live[net.groups == group] = _send_mask(channel, live[net.groups == group])
    return replace(net, live=live)


def _send_mask(channel: Channel, mask: Mask) -> Mask:
    ones = 0
    for seen, bit in enumerate(mask.tolist()):
        mask[seen] = bit = int(channel.code((ones + 0.5) / (seen + 1), int(bit), "structure"))
        ones += bit
    return mask


def _send_precisions(channel: Channel, net: Perceptron) -> Perceptron:
    present = set(net.groups[net.live].tolist())
    spreads = [
        _send_choice(channel, net.spreads[group], SPREADS, "hyperparameters")
        if group in present
        else 0
        for group in (SKIP, OUTPUT, INNER)
    ]
    # A choice of one costs nothing, and keeps the line in the ledger.
    coarseness, allowed = (net.coarseness, COARSENESSES) if INNER in present else (0, range(1))
    coarseness = _send_choice(channel, coarseness, allowed, "accuracies")
    return replace(net, spreads=(0, *spreads), coarseness=coarseness)
