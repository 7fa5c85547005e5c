"""The mean length of a message: by formula, and also where that does not hold."""

import math
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np

import mixcode
from mixcode.models.regression.planning.objective import losses
from mixcode.models.regression.planning.objective.moments import Moments, Points, Rows
from mixcode.models.regression.planning.survey import choose_scaling
from mixcode.models.regression.v1.message import Hypothesis, Message, target_distribution
from mixcode.models.regression.v1.noise import LN2, TAILS, Noise
from mixcode.models.regression.v1.perceptron import Floats, Integers, Perceptron

_COARSE = 0.4  # with σ below this many steps of the targets' grid, densities fail
_FLOORED_BITS = 0.5  # past this, the coder's floor on probabilities has reached an outlier
_FEW_KEYS, _MANY_KEYS = 4, 256
_MISSED_NATS = 8.0  # past this, densities also misjudge what round-off adds
_INLIER_NATS = 13.0  # a row that costs less than this beyond the peak is clear of that floor
_LEADERS = 3
_SAMPLED_TARGETS = 2_000_000


def weight_nats(weights: Floats | float, priors: Floats, steps: Floats) -> Floats:
    """The mean length of each weight, sent with dither at its step under a Gaussian prior."""
    squares = (weights**2 + steps**2 / 12) / priors**2
    return np.log(math.sqrt(2 * math.pi) * priors / steps) + squares / 2


def model_nats(net: Perceptron, step: float) -> float:
    """The mean length of a network: its size, priors, step of W, masks and weights."""
    live = net.live
    _, skips, outputs, inners = np.bincount(net.groups[live], minlength=4).tolist()
    size_bits = 2 * (net.hidden + 1).bit_length() - 1
    index_bits = 4 * ((skips > 0) + (outputs > 0) + 2 * (inners > 0))
    masks = _mask_nats(skips, net.columns - 1) + _mask_nats(inners, net.hidden * net.columns)
    weights = weight_nats(net.weights[live], net.priors[live], net.steps(step)[live])
    return float((size_bits + index_bits) * LN2 + masks + weights.sum())


def _mask_nats(ones: int, size: int) -> float:
    """The length of a mask under the Krichevsky–Trofimov code."""
    counts = math.lgamma(ones + 0.5) + math.lgamma(size - ones + 0.5)
    return math.lgamma(size + 1) + math.log(math.pi) - counts


def noise_nats(noise: Noise) -> float:
    """The length of the level, the tail, and the flag for a scale network."""
    return math.log(noise.levels * 4 * (len(TAILS) - 1 if noise.tail else 1))


class Length(NamedTuple):
    """A message's length in nats, as its two parts."""

    model: float
    data: float

    @property
    def total(self) -> float:
        return self.model + self.data


def real_parts(ledger: mixcode.Ledger) -> dict[str, float]:
    """The ledger's parts, with the data at what the coder spends: far less, for an outlier."""
    model = {part: bits for part, bits in ledger.parts.items() if part != "data"}
    # A wild outlier's ideal length is so large that adding the rounding to it leaves no digits.
    exact = ledger.ideal_bits < 2**40
    total = ledger.ideal_bits + ledger.rounding_bits if exact else ledger.coded_bits
    return model | {"data": max(total - sum(model.values()), 0.0)}


class LengthMeter:
    """Targets with their inputs. It measures hypotheses by the formula, which takes density ×
    accuracy for a probability, where that holds, and otherwise by real messages."""

    def __init__(self, design: Floats, steps: Integers) -> None:
        self.rows, self.steps, self.scaling = Rows(design), steps, choose_scaling(steps)
        self.targets = self.scaling.standard(steps)

    def first_loss(self) -> losses.MeanLoss:
        noise = Noise(len(self.steps), self.scaling.exponent)
        return losses.MeanLoss(self.targets, losses.with_sigma(noise, 1))

    def mean_loss(self, hypothesis: Hypothesis) -> losses.MeanLoss:
        scale = hypothesis.scale
        log_scales = None if scale is None else Moments(scale, self.rows).mean
        return losses.MeanLoss(self.targets, hypothesis.noise, log_scales)

    def scale_loss(self, hypothesis: Hypothesis) -> losses.ScaleLoss:
        mean, variance = self._outputs(hypothesis.mean, hypothesis.noise.mean_step)
        return losses.ScaleLoss((mean - self.targets) ** 2 + variance, hypothesis.noise)

    def expected(self, hypothesis: Hypothesis) -> Length:
        """L_E, by propagating means and variances."""
        noise, scale = hypothesis.noise, hypothesis.scale
        model = self.scaling.bits * LN2 + noise_nats(noise)
        model += model_nats(hypothesis.mean, noise.mean_step)
        mean, variance = self._outputs(hypothesis.mean, noise.mean_step)
        if scale is None:
            return Length(model, losses.MeanLoss(self.targets, noise)(mean, variance).nats)
        # The two networks share no weight, so their round-offs are independent.
        residuals = Points(mean - self.targets, variance)
        outputs = self._outputs(scale, noise.scale_step)
        each_loss = (losses.ScaleLoss(each**2, noise) for each in residuals.values)
        data = np.array([loss(*outputs).nats for loss in each_loss])
        return Length(model + model_nats(scale, noise.scale_step), float(residuals.average(data)))

    def taylor_excess(self, hypothesis: Hypothesis) -> float:
        """L_E by the second-order Taylor formula, less L_E by propagation."""
        excess, means = 0.0, (hypothesis.mean, self.mean_loss(hypothesis))
        for net, loss in means, (hypothesis.scale, self.scale_loss(hypothesis)):
            if net is not None:
                exact = Moments(net, self.rows)
                shift, variance = exact.taylor(net.round_off(loss.step))
                costs = loss(exact.mean, variance)
                excess += costs.nats + float(costs.by_mean @ shift)
                excess -= loss(*self._outputs(net, loss.step)).nats
        return excess

    def _outputs(self, net: Perceptron, step: float) -> tuple[Floats, Floats]:
        moments = Moments(net, self.rows, net.round_off(step))
        return moments.mean, np.asarray(moments.variance)

    def real(self, hypothesis: Hypothesis, key: int) -> Length:
        """The length of one message, with the coder's rounded probabilities."""
        message = Message(self.rows.values, key, self.scaling, hypothesis)
        parts = real_parts(mixcode.measure(self.steps, message))
        data = parts.pop("data")
        return Length(sum(parts.values()) * LN2, data * LN2)

    def sampled(self, hypothesis: Hypothesis, keys: int = _FEW_KEYS) -> Length:
        # Keys from the far end, so that a user's own sample is an independent one.
        lengths = [self.real(hypothesis, 2**32 - 1 - key) for key in range(keys)]
        return Length(*np.mean(lengths, axis=0).tolist())

    def well_sampled(self, hypothesis: Hypothesis) -> Length:
        keys = min(max(_SAMPLED_TARGETS // len(self.steps), 16), _MANY_KEYS)
        return self.sampled(hypothesis, keys)

    def by_formula(self, hypothesis: Hypothesis) -> Length | None:
        """L_E, or None if the targets are too coarse or too wild for it to hold."""
        missed = self._missed_nats(hypothesis)
        if abs(missed) > _MISSED_NATS:
            return None
        model, data = self.expected(hypothesis)
        return Length(model, data + missed)

    def _missed_nats(self, hypothesis: Hypothesis) -> float:
        """The targets' real length less that by densities, at the unrounded weights."""
        loss, noise = self.mean_loss(hypothesis), hypothesis.noise
        relative_step = noise.accuracy**2 / loss.variances
        if relative_step.max() > _COARSE**-2:
            return math.inf
        mean = Moments(hypothesis.mean, self.rows).mean
        worst = losses.residual_costs(noise, (mean - self.targets) ** 2 / loss.variances)[0].max()
        if worst < _INLIER_NATS and np.mean(relative_step**2) * len(mean) < 1:
            return 0.0  # a twentieth of a nat or so
        distribution = target_distribution(hypothesis, self.rows.values)
        binned = mixcode.measure(self.steps - self.scaling.origin, distribution)
        floored = abs(binned.rounding_bits) > _FLOORED_BITS
        return math.inf if floored else binned.ideal_nats - loss(mean, None).nats

    def ranked(self, found: list[Hypothesis], heavy_tails: bool) -> dict[Hypothesis, Length]:
        """The true lengths, shortest first. Sampling is spent on the leaders."""
        by_formula, well_sampled = cache(self.by_formula), cache(self.well_sampled)
        lengths = {each: by_formula(each) or self.sampled(each) for each in found}

        def order() -> list[Hypothesis]:
            return sorted(lengths, key=lambda hypothesis: lengths[hypothesis].total)

        for leader in order()[:_LEADERS]:
            if not by_formula(leader):
                retuned = self.with_real_best_noise(leader, heavy_tails)
                lengths[retuned] = by_formula(retuned) or self.sampled(retuned)
        while lengths[best := order()[0]] != (certain := by_formula(best) or well_sampled(best)):
            lengths[best] = certain
        return {hypothesis: lengths[hypothesis] for hypothesis in order()}

    def with_real_best_noise(self, hypothesis: Hypothesis, heavy_tails: bool) -> Hypothesis:
        """Search the noise's level and tail on a real message, for when the formula fails."""
        nats, tails = self.sampled(hypothesis, 1).total, len(TAILS) if heavy_tails else 1
        stride = max(round(0.25 / hypothesis.noise.level_step), 1)
        while stride:
            noise = hypothesis.noise
            for finer, heavier in (1, 0), (-1, 0), (-1, -1), (1, 1), (-1, -noise.tail):
                level, tail = noise.level + finer * stride, noise.tail + heavier
                if 0 <= level < noise.levels and 0 <= tail < tails:
                    neighbour = replace(hypothesis, noise=replace(noise, level=level, tail=tail))
                    if (length := self.sampled(neighbour, 1).total) < nats:
                        hypothesis, nats = neighbour, length
                        break
            else:
                stride //= 3
        return hypothesis
