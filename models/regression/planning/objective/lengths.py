"""The true mean length of a message, also where density × accuracy is not a probability."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

import mixcode
from mixcode.models.regression.planning.objective import expected
from mixcode.models.regression.planning.objective.expected import Length
from mixcode.models.regression.planning.objective.losses import residual_costs
from mixcode.models.regression.planning.objective.moments import Moments, Rows
from mixcode.models.regression.v1.message import Hypothesis, Message, target_distribution
from mixcode.models.regression.v1.noise import LN2, TAILS
from mixcode.models.regression.v1.perceptron import Floats, Integers
from mixcode.models.regression.v1.units import TargetScaling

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


@dataclass(frozen=True, eq=False)
class LengthMeter:
    """Measures hypotheses on one column of targets."""

    rows: Rows
    scaling: TargetScaling
    steps: Integers

    @property
    def targets(self) -> Floats:
        return self.scaling.standard(self.steps)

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
        model, data = expected.expected_length(hypothesis, self.rows, self.targets)
        return Length(model + self.scaling.bits * LN2, data + missed)

    def _missed_nats(self, hypothesis: Hypothesis) -> float:
        """The targets' real length less that by densities, at the unrounded weights."""
        rows, targets, noise = self.rows, self.targets, hypothesis.noise
        variances = noise.variances(expected.mean_loss(hypothesis, rows, targets).factors)
        relative_step = noise.accuracy**2 / variances
        if relative_step.max() > _COARSE**-2:
            return math.inf
        squares = (Moments(hypothesis.mean, rows, None).mean - targets) ** 2 / variances
        no_outlier = residual_costs(noise, squares)[0].max() < _INLIER_NATS
        if no_outlier and np.mean(relative_step**2) * len(targets) < 1:
            return 0.0  # a twentieth of a nat or so
        distribution = target_distribution(hypothesis, rows.values)
        binned = mixcode.measure(self.steps - self.scaling.origin, distribution)
        if abs(binned.rounding_bits) > _FLOORED_BITS:
            return math.inf
        return binned.ideal_nats - expected.data_nats(hypothesis, rows, targets, unrounded=True)

    def ranked(
        self, hypotheses: list[Hypothesis], heavy_tails: bool
    ) -> list[tuple[Length, Hypothesis]]:
        """The hypotheses by true length, shortest first. Sampling is spent on the leaders."""
        by_formula = {hypothesis: self.by_formula(hypothesis) for hypothesis in hypotheses}
        lengths = {each: length or self.sampled(each) for each, length in by_formula.items()}

        def order() -> list[Hypothesis]:
            return sorted(lengths, key=lambda hypothesis: lengths[hypothesis].total)

        for leader in order()[:_LEADERS]:
            if not by_formula[leader]:
                retuned = self.with_real_best_noise(leader, heavy_tails)
                by_formula[retuned] = self.by_formula(retuned)
                lengths[retuned] = by_formula[retuned] or self.sampled(retuned)
        certain = {hypothesis for hypothesis, length in by_formula.items() if length}
        while (leader := order()[0]) not in certain:
            lengths[leader] = self.well_sampled(leader)
            certain.add(leader)
        return [(lengths[hypothesis], hypothesis) for hypothesis in order()]

    def with_real_best_noise(self, hypothesis: Hypothesis, heavy_tails: bool) -> Hypothesis:
        """Search the noise's level and tail on a real message, for when the formula fails."""
        nats = self.sampled(hypothesis, 1).total
        stride = max(round(0.25 / hypothesis.noise.level_step), 1)
        while stride:
            for neighbour in _neighbours(hypothesis, stride, heavy_tails):
                if (length := self.sampled(neighbour, 1).total) < nats:
                    hypothesis, nats = neighbour, length
                    break
            else:
                stride //= 3
        return hypothesis


def _neighbours(hypothesis: Hypothesis, stride: int, heavy_tails: bool) -> Iterator[Hypothesis]:
    noise = hypothesis.noise
    moves = [(noise.level + stride, noise.tail), (noise.level - stride, noise.tail)]
    if heavy_tails:
        moves += [(noise.level - stride, noise.tail - 1), (noise.level + stride, noise.tail + 1)]
        moves += [(noise.level - stride, 0)] * (noise.tail > 1)
    for level, tail in moves:
        if 0 <= level < noise.levels and 0 <= tail < len(TAILS):
            yield replace(hypothesis, noise=replace(noise, level=level, tail=tail))
