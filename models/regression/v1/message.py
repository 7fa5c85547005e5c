"""The network's message, written once for encoder, decoder and meter. Everything here feeds a
probability, so it uses only exact IEEE operations, in a fixed order."""

from dataclasses import dataclass, field, replace

import numpy as np

from mixcode import Channel, DamagedError
from mixcode.models.distributions.v1.continuous import Gaussian, StudentT
from mixcode.models.distributions.v1.uniform import Uniform
from mixcode.models.regression.v1 import perceptron
from mixcode.models.regression.v1.base import TargetScaling, send_count
from mixcode.models.regression.v1.noise import MAX_LOG_SCALE, TAILS, Noise
from mixcode.models.regression.v1.perceptron import Floats, Integers, Perceptron
from mixcode.models.universal.v1.kt import KT

MEAN_STREAM, SCALE_STREAM = 0, 1  # of dither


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


@dataclass(frozen=True, eq=False)
class Hypothesis:
    """A network for the targets' mean, their noise, and perhaps a second network for its ln σ."""

    mean: Perceptron
    noise: Noise
    scale: Perceptron | None = None


def target_distribution(hypothesis: Hypothesis, design: Floats) -> Gaussian | StudentT:
    """The distribution of each target, in steps from the targets' origin."""
    noise, factors = hypothesis.noise, None
    if hypothesis.scale is not None:
        log_scales = perceptron.exact_outputs(hypothesis.scale, design)
        factors = perceptron.exact_exp(np.clip(log_scales, -MAX_LOG_SCALE, MAX_LOG_SCALE))
    means = perceptron.exact_outputs(hypothesis.mean, design) / noise.accuracy
    scales = noise.unrounded_scales(noise.variances(factors)) / noise.accuracy
    return noise.distribution(means, np.broadcast_to(scales, means.shape))


@dataclass(frozen=True, eq=False)
class Message:
    """A code for targets in steps. A reader needs only `design` and `key`."""

    design: Floats
    key: int
    scaling: TargetScaling = field(default_factory=TargetScaling)
    hypothesis: Hypothesis | None = None

    def start(self) -> "Message":
        return replace(self)

    def code(self, channel: Channel, symbols: Integers) -> None:
        scaling, (columns, count) = self.scaling.sent(channel), self.design.shape
        given = self.hypothesis or Hypothesis(Perceptron.constant(columns), Noise(count, 0))
        noise = _send_noise(channel, replace(given.noise, exponent=scaling.exponent))
        mean = self._send_network(channel, given.mean, noise.mean_step, MEAN_STREAM)
        scale = None
        if channel.code(0.5, int(given.scale is not None), "structure"):
            net = given.scale or given.mean
            scale = self._send_network(channel, net, noise.scale_step, SCALE_STREAM)
        distribution = target_distribution(Hypothesis(mean, noise, scale), self.design)
        symbols[:] = distribution.code(channel, symbols - scaling.origin) + scaling.origin

    def _send_network(
        self, channel: Channel, net: Perceptron, step: float, stream: int
    ) -> Perceptron:
        net = _send_precisions(channel, _send_structure(channel, net))
        live = net.live
        shifts = dither(self.key, stream, int(live.sum()))
        weights, priors, steps = net.weights[live], net.priors[live], net.steps(step)[live]
        return net.with_live_weights(send_weights(channel, weights, priors, steps, shifts))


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
        if hidden > perceptron.MAX_HIDDEN:
            raise DamagedError("a network has too many hidden units")
        size = net.columns + hidden * (net.columns + 1)
        net = Perceptron(net.columns, np.zeros(size), np.ones(size, bool))
    live = net.live.copy()
    for group in perceptron.SKIP, perceptron.INNER:
        live[net.groups == group] = KT().code(channel, live[net.groups == group], "structure")
    return replace(net, live=live)


def _send_precisions(channel: Channel, net: Perceptron) -> Perceptron:
    present = set(net.groups[net.live].tolist())
    log_priors = [0, 0, 0, 0]
    for group in sorted(present - {perceptron.OFFSET}):
        given = net.log_priors[group]
        log_priors[group] = _send_choice(channel, given, perceptron.LOG_PRIORS, "hyperparameters")
    # A choice of one costs nothing, and keeps the line in the ledger.
    inner = perceptron.INNER in present
    inner_shift, allowed = (net.inner_shift, perceptron.INNER_SHIFTS) if inner else (0, range(1))
    inner_shift = _send_choice(channel, inner_shift, allowed, "accuracies")
    return replace(net, log_priors=tuple(log_priors), inner_shift=inner_shift)
