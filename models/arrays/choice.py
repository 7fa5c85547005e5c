"""The encoder's choice of method for a plane: those that look promising are tried on a sample."""

import copy
import functools
import math
from dataclasses import dataclass, field, replace
from enum import IntEnum

import numpy as np

from mixcode.models.arrays import bins, labels, lookback, survey
from mixcode.models.arrays.engine.cells import INTEGERS, values_of
from mixcode.models.arrays.engine.recall import Keys
from mixcode.models.arrays.frame import Frame
from mixcode.models.arrays.neighbourhood import Neighbourhood
from mixcode.models.arrays.quantities import Quantities
from mixcode.models.arrays.survey import Census
from mixcode.models.arrays.trial import WHOLE_TRIAL, Trial

REPEATS = 0.03  # the share of long repeats that is worth following; a trial would not see them
SETTINGS_BITS = 100  # about what the numeric engine's settings take
TINY = 256  # in a plane shorter than this, an estimate must do for a trial
SHORT = 2048  # in a plane shorter than this, setting up a trial takes longer than coding


class Method(IntEnum):
    VALUES = 0  # the numeric engine, on the keys themselves
    RANKS = 1  # the numeric engine, on places in a table of the distinct keys
    LABELS = 2  # the symbolic engine, on those places
    COUNTED = 3  # the same without contexts
    BINNED = 4  # a histogram
    LOOKBACK = 5  # distances to earlier keys, and the new keys


@dataclass
class Plan:
    method: Method
    keys: Keys  # what the method is given: the plane's keys, or their ranks
    bits: float = 0.0
    quantities: Quantities | None = None
    numbers: Keys = field(default_factory=lambda: np.zeros(0, np.int64))  # edges, or distances


class Chooser:
    """Estimates are in bits a value, except a plan's, which are for the whole plane."""

    def __init__(self, keys: Keys, frame: Frame, drop: int, census: Census) -> None:
        self.keys, self.frame, self.drop, self.census = keys, frame, drop, census
        self.patch = survey.patches(keys, frame)
        self.roughness = survey.roughness(self.patch, drop)
        some_twice = len(census) < 0.99 * frame.count
        self.recurring = some_twice and (
            survey.recurs(census, self.patch, self.roughness) or survey.follows_tags(keys, frame)
        )
        present = frame.present(keys)
        self.repeats = survey.repeated_share(present, self.roughness, 64) if some_twice else 0.0
        self.repeating = self.repeats > REPEATS
        # Short repeats, as of words in a text, take long to learn and so call for a long trial.
        self.wordy = (
            self.roughness > 3
            and not self.repeating
            and 2 * len(census) < frame.count
            and survey.repeated_share(present[: 1 << 16], self.roughness, 26) > 2 * REPEATS
        )
        steps = self.patch[0] - self.patch[1]
        self.step_bits = survey.mean_length(steps[steps != 0])  # where a key changes
        self.near = Neighbourhood.choose(keys, frame, len(census))
        # Guesses and contexts take three times as long. A fraction of a bit is not worth that.
        self.slow = 1.05 if self.roughness < 1.5 and len(census) < 256 else 1.01

    @functools.cached_property
    def entropy(self) -> float:
        return self.census.entropy()

    @functools.cached_property
    def ranks(self) -> Keys:
        return self.census.ranks(self.keys)

    def choose(self) -> Plan:
        if self._is_staircase():
            return self._looking_back()
        plans, frame = self._plans(), self.frame
        alone, labelled = len(plans) == 1, plans[0].method == Method.LABELS
        hasty = frame.count < TINY or (frame.count < SHORT and frame.depth and alone)
        if labelled and (hasty or alone) and self._is_patchy():
            return plans[0]
        if hasty:
            return replace(plans[0], method=Method.COUNTED) if labelled else plans[0]
        return self._by_trial(plans, labelled)

    def _by_trial(self, plans: list[Plan], labelled: bool) -> Plan:
        """The best of the engines' plans, or else a histogram or a lookback that beats it."""
        frame = self.frame
        long = frame.may_nest and len(self.census) > 64
        binned = bins.rough_bits(self.patch[0]) if long and self.roughness > 4 else math.inf
        recalled = long and self._may_look_back()
        slack = 3 if self.drop == INTEGERS else 7  # roughness does not count a float's exponent
        if len(plans) == 1 and not (labelled or recalled or binned < self.roughness + slack):
            return plans[0]
        decisions = self.entropy / frame.count if labelled else 1.0
        share = max(16384 / frame.count, 0.1) if self.wordy else 1 / (24 + 4 * decisions)
        trial = Trial(frame, share)
        best = self._with_best_shift(self._best(plans, trial), trial)
        best.bits *= 1 - self.repeats  # which the trial did not see
        if binned * frame.count < 1.005 * best.bits:
            best = min(best, self._binned(trial), key=_bits)
        return min(best, self._looking_back(), key=_bits) if recalled else best

    def _plans(self) -> list[Plan]:
        """Those for the engines that a rough estimate does not rule out."""
        census, count = self.census, self.frame.count
        if not (self.frame.may_nest and 1 < len(census) < 0.75 * count):
            return self._on_values()
        table = _table_bits(census)
        ranked = survey.roughness(np.searchsorted(census.values, self.patch)) + table / count
        counted = (self.entropy + table + 3 * len(census)) / count
        behind = counted - min(self.roughness, ranked)
        gradual = self.step_bits < 2 and len(census) > 16 and not self.repeating
        exact = (self.recurring or self.repeating or self.wordy) and count >= TINY and not gradual
        plans = []
        if (exact or behind < 1 + (count >= TINY)) and 2 * len(census) < count:
            plans.append(Plan(Method.LABELS, self.ranks, table + 1.5 * len(census)))
            lopsided = len(census) == 2 or counted < 0.5  # too few surprises for a fair trial
            if lopsided or (count < SHORT and behind < 0.7 and len(census) <= 64):
                return plans
        by_rank = len(census) > 2 and ranked < self.roughness - 0.05
        if by_rank:
            plans += self._numeric(Method.RANKS, 0.0, table)
        if not by_rank or self.repeating or ranked > self.roughness - (count >= SHORT) * 3:
            plans += self._on_values()
        return plans

    def _on_values(self) -> list[Plan]:
        plans, shift = self._numeric(Method.VALUES, 0.0), self._shift()
        return plans + self._numeric(Method.VALUES, shift) if shift else plans

    def _numeric(self, method: Method, shift: float, bits: float = 0.0) -> list[Plan]:
        keys, drop = (self.ranks, INTEGERS) if method == Method.RANKS else (self.keys, self.drop)
        options = [Quantities(self.frame, drop, self.near).choose(keys, shift)]
        if self.recurring and not self.repeating and self.frame.count >= SHORT:
            options.append(copy.copy(options[0]))
        options[-1].guessing = self.recurring or self.repeating
        return [Plan(method, keys, bits + SETTINGS_BITS, option) for option in options]

    @property
    def _least_shift(self) -> float:
        return 2.0 if self.drop == INTEGERS else 2.0**-400

    def _shift(self) -> float:
        """What to add before taking logarithms, if the values span several octaves; else 0."""
        rich = len(self.census) >= 256 and self.roughness >= 6 and self.frame.count >= SHORT
        if self.census.values[0] < 0 or not rich:
            return 0.0
        ordered = np.sort(self.keys[self.frame.sample(256)])
        quantiles = ordered[np.array([3, 20, 50, 95]) * len(ordered) // 100]
        least, low, half, high = values_of(quantiles, self.drop).tolist()
        if not high > 8 * low > 0 or high < 3 * half:
            return 0.0
        return math.ldexp(1.0, math.frexp(max(least / 2, low / 128, self._least_shift))[1])

    def _with_best_shift(self, best: Plan, trial: Trial) -> Plan:
        for _ in range(3):
            if not best.quantities or best.quantities.shift < 32 * self._least_shift:
                break
            closer = self._best(self._numeric(Method.VALUES, best.quantities.shift / 32), trial)
            if closer.bits > 0.998 * best.bits:
                break
            best = closer
        return best

    def _best(self, plans: list[Plan], trial: Trial) -> Plan:
        for plan in plans:
            if quantities := plan.quantities:
                slow = self.slow if quantities.guessing else 1.005 if quantities.shift else 1.0
                plan.bits += slow * trial.bits(quantities.engine(plan.keys), plan.keys)
            else:
                self._try_labels(plan, trial)
        return min(plans, key=_bits)

    def _try_labels(self, plan: Plan, trial: Trial) -> None:
        counts, ranks = self.census.counts, self.ranks
        engine = labels.engine(self.frame, self.near, labels.weights_of(counts), ranks)
        tried = trial.bits(engine, ranks)
        rarities = self.frame.count / counts[ranks[trial.places]]
        counted = trial.scale * survey.total_log2(rarities) + 2 * len(counts)
        plan.bits += min(self.slow * tried, counted)
        if tried > 0.98 * counted and not self._informed():
            plan.method = Method.COUNTED

    def _informed(self) -> bool:
        """Whether contexts would help with more to learn from than a trial has."""
        frame, ranks = self.frame, self.ranks
        if self.repeating or frame.count <= WHOLE_TRIAL:
            return self.repeating
        places = frame.sample(1 << 15)
        clues = [ranks[places - stride % frame.size] for stride in self.near.strides]
        clues += [frame.tags[places]] if len(frame.tags) else []
        saved = max(survey.informs(clue, ranks[places]) for clue in clues)
        return saved * frame.count > 0.03 * self.entropy

    def _binned(self, trial: Trial) -> Plan:
        edges = bins.choose_edges(self.census)
        bits = bins.estimate(edges, self.census, self.keys[trial.places], trial.scale)
        return Plan(Method.BINNED, self.keys, 1.002 * bits, numbers=edges)

    def _is_patchy(self) -> bool:
        """Whether keys change far less often than independent ones would."""
        present, counts = self.frame.present(self.keys), self.census.counts
        expected = len(present) - int((counts * counts).sum()) / len(present)
        return bool(np.count_nonzero(present[1:] != present[:-1]) < 0.6 * expected)

    def _is_staircase(self) -> bool:
        """Long runs, each of a new key. A trial would see too few of the changes."""
        frame, distinct = self.frame, len(self.census)
        if not (self.recurring and frame.may_nest and 16 < distinct < frame.count / 8):
            return False
        present = frame.present(self.keys)
        steps = np.diff(present)
        steps = steps[steps != 0]
        return len(steps) < 1.2 * distinct and survey.mean_length(steps) > 6

    def _may_look_back(self) -> bool:
        """Whether a fair share of the keys are repeats, and longer than a distance would be."""
        count, distinct = self.frame.count, len(self.census)
        if not count / 64 < distinct < 0.99 * count:
            return False
        return self.step_bits > count.bit_length() + 2 or self._is_numbered()

    def _is_numbered(self) -> bool:
        return survey.is_numbered(self.frame.present(self.keys), self.census)

    def _looking_back(self) -> Plan:
        distances = lookback.distances_of(self.frame.present(self.ranks), len(self.census))
        fresh = self.frame.present(self.keys)[distances == 0]
        patch = survey.patches(fresh, Frame(fresh.shape))
        each = min(survey.roughness(patch, self.drop) + 2.5, bins.rough_bits(patch[0]) + 0.3)
        each = 0.0 if self._is_numbered() else each
        bits = lookback.distance_bits(distances) + each * len(fresh) + 2 * SETTINGS_BITS
        return Plan(Method.LOOKBACK, self.keys, 1.01 * bits, numbers=distances)


def _bits(plan: Plan) -> float:
    return plan.bits


def _table_bits(census: Census) -> float:
    gaps = np.diff(census.values).view(np.uint64)
    uneven = int(np.count_nonzero(gaps > 1))
    return 64.0 + survey.total_log2(gaps) + 2.0 * min(len(gaps), 4 * uneven) if uneven else 16.0
