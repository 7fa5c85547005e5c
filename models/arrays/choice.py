"""The encoder's choice of engine for a plane: those that look promising are tried on a sample."""

import copy
import functools
import math
from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from mixcode.models.arrays import labels, survey
from mixcode.models.arrays.engine.cells import INTEGERS, values_of
from mixcode.models.arrays.engine.recall import Keys
from mixcode.models.arrays.frame import Frame
from mixcode.models.arrays.neighbourhood import Neighbourhood
from mixcode.models.arrays.quantities import Quantities
from mixcode.models.arrays.survey import Census
from mixcode.models.arrays.trial import WHOLE_TRIAL, Trial

SLOW = 1.05  # guesses and contexts take three times as long, so they must save this much
SLOW_LOG = 1.01
REPEATS = 0.03  # the share of long repeats that is worth following; a trial would not see them
QUANTITY_BITS = 80  # about what the numeric engine's settings take
TINY = 256  # in a plane shorter than this, an estimate must do for a trial
SHORT = 2048  # in a plane shorter than this, setting up a trial takes longer than coding


class Method(IntEnum):
    VALUES = 0  # the numeric engine, on the keys themselves
    RANKS = 1  # the numeric engine, on places in a table of the distinct keys
    LABELS = 2  # the symbolic engine, on those places
    COUNTED = 3  # the same without contexts


@dataclass
class Plan:
    method: Method
    neighbourhood: Neighbourhood
    keys: Keys  # what the engine codes
    quantities: Quantities | None = None
    bits: float = 0.0


class Chooser:
    def __init__(self, keys: Keys, frame: Frame, drop: int, census: Census) -> None:
        self.keys, self.frame, self.drop, self.census = keys, frame, drop, census
        self.near = Neighbourhood.choose(keys, frame, len(census))
        self.patch = survey.patches(keys, frame)
        self.roughness = survey.roughness(self.patch, drop)
        some_twice = len(census) < 0.99 * frame.count
        self.recurring = some_twice and survey.recurs(census, self.patch, self.roughness)
        self.repeating = some_twice and (
            survey.repeated_share(frame.present(keys), self.roughness) > REPEATS
        )

    @functools.cached_property
    def entropy(self) -> float:
        return self.census.entropy()

    def choose(self) -> Plan:
        plans = self._plans()
        labelled = plans[0].quantities is None
        if self.frame.count < TINY or (len(plans) == 1 and not labelled):
            if labelled and not self.recurring:
                plans[0].method = Method.COUNTED
            return plans[0]
        trial = Trial(self.frame, self.entropy / self.frame.count if labelled else 1.0)
        best = self._best(plans, trial)
        if best.quantities and best.quantities.shift > 64 * self._least_shift:
            closer = self._numeric(
                Method.VALUES, self.keys, self.drop, best.quantities.shift / 64, 0
            )
            return min(best, self._best(closer, trial), key=_bits)
        return best

    def _best(self, plans: list[Plan], trial: Trial) -> Plan:
        for plan in plans:
            self._try(plan, trial)
        return min(plans, key=_bits)

    @property
    def _least_shift(self) -> float:
        return 2.0 if self.drop == INTEGERS else 2.0**-400

    def _plans(self) -> list[Plan]:
        """Those that a rough estimate does not rule out."""
        census, count, near = self.census, self.frame.count, self.near
        if not (self.frame.may_nest and 1 < len(census) < 0.75 * count):
            return self._on_values()
        table = _table_bits(census)
        ranked = survey.roughness(np.searchsorted(census.values, self.patch)) + table / count
        counted = (self.entropy + table + 3 * len(census)) / count
        by_rank = len(census) > 2 and ranked < self.roughness - 0.05
        peaked = counted < min(self.roughness, ranked) + 2
        by_label = (self.recurring or self.repeating or peaked) and 2 * len(census) < count
        if not (by_rank or by_label):
            return self._on_values()

        ranks, plans = census.ranks(self.keys), []
        if by_label and (count >= TINY or counted < min(self.roughness, ranked) + 1):
            plans.append(Plan(Method.LABELS, near, ranks, None, table + 1.5 * len(census)))
            lopsided = len(census) == 2 or counted < 0.5  # too few surprises for a fair trial
            if lopsided or (count < SHORT and counted < min(self.roughness, ranked) + 0.7):
                return plans
        if by_rank:
            plans += self._numeric(Method.RANKS, ranks, INTEGERS, 0.0, table)
        if not by_rank or self.repeating or ranked > self.roughness - (count >= SHORT) * 3:
            plans += self._on_values()
        return plans

    def _on_values(self) -> list[Plan]:
        shifts = dict.fromkeys((0.0, self._shift()))
        options = (self._numeric(Method.VALUES, self.keys, self.drop, s, 0.0) for s in shifts)
        return [plan for plans in options for plan in plans]

    def _numeric(
        self, method: Method, keys: Keys, drop: int, shift: float, bits: float
    ) -> list[Plan]:
        options = [Quantities(self.frame, drop, self.near).choose(keys, shift)]
        if self.recurring and not self.repeating and self.frame.count >= SHORT:
            options.append(copy.copy(options[0]))
        options[-1].guessing = self.recurring or self.repeating
        return [Plan(method, self.near, keys, option, bits + QUANTITY_BITS) for option in options]

    def _shift(self) -> float:
        """What to add before taking logarithms, if the values span several octaves; else 0."""
        if (
            self.census.values[0] < 0
            or len(self.census) < 256
            or self.roughness < 6
            or self.frame.count < SHORT
        ):
            return 0.0
        ordered = np.sort(self.keys[self.frame.sample(256)])
        quantiles = ordered[np.array([3, 20, 50, 95]) * len(ordered) // 100]
        least, low, half, high = values_of(quantiles, self.drop).tolist()
        if not high > 8 * low > 0 or high < 3 * half:
            return 0.0
        shift = max(least / 2, low / 128, self._least_shift)
        return math.ldexp(1.0, math.frexp(shift)[1])

    def _try(self, plan: Plan, trial: Trial) -> None:
        census, quantities = self.census, plan.quantities
        if quantities:
            slow = SLOW if quantities.guessing else SLOW_LOG if quantities.shift else 1.0
            plan.bits += slow * trial.bits(quantities.engine(plan.keys), plan.keys)
            return
        engine = labels.engine(self.frame, self.near, labels.weights_of(census.counts), plan.keys)
        tried = trial.bits(engine, plan.keys)
        counted = trial.bits_by_counts(plan.keys, census.counts) + 2 * len(census)
        plan.bits += min(SLOW * tried, counted)
        if tried > 0.98 * counted and not self._informed(plan.keys):
            plan.method = Method.COUNTED

    def _informed(self, ranks: Keys) -> bool:
        """Whether contexts would help with more to learn from than a trial has."""
        frame = self.frame
        if self.repeating or frame.count <= WHOLE_TRIAL:
            return self.repeating
        places = frame.sample(1 << 15)
        clues = [ranks[places - stride % frame.size] for stride in self.near.strides]
        clues += [frame.tags[places]] if len(frame.tags) else []
        saved = max(survey.informs(clue, ranks[places]) for clue in clues)
        return saved * frame.count > 0.03 * self.entropy


def _bits(plan: Plan) -> float:
    return plan.bits


def _table_bits(census: Census) -> float:
    gaps = np.diff(census.values).view(np.uint64)
    uneven = int(np.count_nonzero(gaps > 1))
    return 64.0 + survey.total_log2(gaps) + 2.0 * min(len(gaps), 4 * uneven) if uneven else 16.0
