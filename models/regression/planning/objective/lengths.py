"""The true mean length of a message, also where density × accuracy is not a probability."""

import math
from dataclasses import replace
from functools import cache

import numpy as np

import mixcode
from mixcode.models.regression.planning.objective.expected import Column, Length
from mixcode.models.regression.planning.objective.losses import residual_costs
from mixcode.models.regression.planning.objective.moments import Moments
from mixcode.models.regression.v1.message import Hypothesis, Message, target_distribution
from mixcode.models.regression.v1.noise import LN2, TAILS

_COARSE = 0.4  # with σ below this many steps of the targets' grid, densities fail
_FLOORED_BITS = 0.5  # past this, the coder's floor on probabilities has reached an outlier
_FEW_KEYS, _MANY_KEYS = 4, 256
_MISSED_NATS = 8.0  # past this, densities also misjudge what round-off adds
_INLIER_NATS = 13.0  # a row that costs less than this beyond the peak is clear of that floor
_LEADERS = 3
_SAMPLED_TARGETS = 2_000_000


def real_parts(ledger: mixcode.Ledger) -> dict[str, float]:
    """The ledger's parts, with the data at what the coder spends: far less, for an outlier."""
    model = {part: bits for part, bits in ledger.parts.items() if part != "data"}
    # A wild outlier's ideal length is so large that adding the rounding to it leaves no digits.
    exact = ledger.ideal_bits < 2**40
    total = ledger.ideal_bits + ledger.rounding_bits if exact else ledger.coded_bits
    return model | {"data": max(total - sum(model.values()), 0.0)}


class LengthMeter(Column):
    """Measures hypotheses by the formula where it holds, and otherwise by real messages."""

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
        worst = residual_costs(noise, (mean - self.targets) ** 2 / loss.variances)[0].max()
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
