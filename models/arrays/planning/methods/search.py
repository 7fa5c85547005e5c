"""The encoder's choice of method for a plane: those that look promising are tried on a sample."""

import copy
import functools
import math
from dataclasses import dataclass, field, replace

import numpy as np

from mixcode.models.arrays.planning import measures
from mixcode.models.arrays.planning.methods.bins import binned_bits, choose_edges, rough_bits
from mixcode.models.arrays.planning.methods.numeric import choose_neighbourhood, fit
from mixcode.models.arrays.planning.methods.trial import WHOLE_TRIAL, SampledTrial
from mixcode.models.arrays.v1.domain import Domain
from mixcode.models.arrays.v1.engine.cells import INTEGERS, values_of
from mixcode.models.arrays.v1.engine.contours import LARGEST_KEY, ContourEngine
from mixcode.models.arrays.v1.engine.symbolic import HEAVIEST, SymbolicEngine
from mixcode.models.arrays.v1.methods.dispatch import Method, MethodPlan
from mixcode.models.arrays.v1.methods.logarithms import LogarithmSettings
from mixcode.models.arrays.v1.methods.numeric import NumericSettings
from mixcode.models.arrays.v1.types import NO_KEYS, Floats, Keys
from mixcode.models.survey.estimates import mean_length, total_log2
from mixcode.models.survey.histogram import Histogram
from mixcode.models.survey.numbering import distances_back
from mixcode.models.survey.sampling import sample_places

REPEATS = 0.03  # the share of long repeats that is worth following; a trial would not see them
LUMPY = 0.5  # bits a value
SETTINGS_BITS = 100  # about what the numeric engine's settings take
STILL_LEARNING = 0.92  # about what a slow learner spends on a whole plane, against its trial
TINY = 256  # in a plane shorter than this, an estimate must do for a trial
SHORT = 2048  # in a plane shorter than this, setting up a trial takes longer than coding


@dataclass
class Candidate:
    method: int
    keys: Keys  # what the method is given: the plane's keys, or their ranks
    bits: float = 0.0
    numeric: NumericSettings | None = None
    values: Floats | None = None  # the keys as the numeric engine predicts them
    numbers: Keys = field(default_factory=NO_KEYS.copy)  # edges, or distances

    def __lt__(self, other: "Candidate") -> bool:
        return self.bits < other.bits


class MethodSearch:
    """Estimates are in bits a value, except a candidate's, which are for the whole plane."""

    def __init__(self, keys: Keys, domain: Domain, wasted_bits: int, histogram: Histogram) -> None:
        self.keys, self.domain = keys, domain
        self.wasted_bits, self.histogram = wasted_bits, histogram
        self.patch = measures.patches(keys, domain)
        self.roughness = measures.roughness(self.patch, wasted_bits)
        some_twice = len(histogram) < 0.99 * domain.count
        self.recurring = some_twice and (
            measures.recurs(histogram, self.patch, self.roughness)
            or measures.follows_side_info(keys, domain)
        )
        self.present = present = domain.present(keys)
        self.repeats = measures.repeated_share(present, self.roughness, 64) if some_twice else 0.0
        self.repeating = self.repeats > REPEATS
        # Short repeats, as of words in a text, take long to learn and so call for a long trial.
        self.short_matches = (
            self.roughness > 3
            and not self.repeating
            and 2 * len(histogram) < domain.count
            and measures.repeated_share(present[: 1 << 16], self.roughness, 26) > 2 * REPEATS
        )
        # So does a lattice that most keys lie on, which may differ by region.
        self.lumpy = (
            self.roughness > 1.5
            and measures.lumpiness(histogram) > LUMPY
            and self.entropy > (self.roughness + 1) * domain.count
        )
        steps = self.patch[0] - self.patch[1]
        self.step_bits = mean_length(steps[steps != 0])  # where a key changes
        self._least_shift = 2.0 if wasted_bits == INTEGERS else 2.0**-400
        self.near = choose_neighbourhood(keys, domain, len(histogram))
        # Guesses and contexts take three times as long. A fraction of a bit is not worth that.
        self.slow = 1.05 if self.roughness < 1.5 and len(histogram) < 256 else 1.01

    @functools.cached_property
    def entropy(self) -> float:
        return self.histogram.entropy()

    @functools.cached_property
    def ranks(self) -> Keys:
        return self.histogram.ranks(self.keys, self.domain.mask)

    def tried_bits(self) -> float:
        """For the whole plane, by the engines that suit a smooth one."""
        candidates = self._candidates() if self._has_contours() else self._numeric()[:1]
        return self._best(candidates, SampledTrial(self.domain, 1 / 28)).bits

    def plan(self) -> MethodPlan:
        best = self._choose()
        if best.method not in (Method.RANKS, Method.LABELS, Method.COUNTED):
            return MethodPlan(best.method, self.near, best.numeric, numbers=best.numbers)
        table, weights = self.histogram.values, _weights_of(self.histogram.counts)
        return MethodPlan(best.method, self.near, best.numeric, table, self.ranks, weights)

    def _choose(self) -> Candidate:
        candidates, domain = self._candidates(), self.domain
        alone, labelled = len(candidates) == 1, candidates[0].method == Method.LABELS
        skip_trial = domain.count < TINY or (domain.count < SHORT and domain.depth and alone)
        if labelled and (skip_trial or alone) and self._changes() < 0.6:
            return candidates[0]
        if skip_trial:
            return replace(candidates[0], method=Method.COUNTED) if labelled else candidates[0]
        return self._by_trial(candidates, labelled)

    def _by_trial(self, candidates: list[Candidate], labelled: bool) -> Candidate:
        """The best of the engines' candidates, or else bins or a lookback that beats it."""
        domain = self.domain
        long = domain.may_nest and len(self.histogram) > 64
        binned = rough_bits(self.patch[0]) if long and self.roughness > 4 else math.inf
        looks_back = long and self._may_look_back()
        slack = 3 if self.wasted_bits == INTEGERS else 7  # roughness leaves out a float's exponent
        if len(candidates) == 1 and not (labelled or looks_back or binned < self.roughness + slack):
            return candidates[0]
        decisions = self.entropy / domain.count if labelled else 1.0
        learns_slowly = self.short_matches or self.lumpy
        share = max(16384 / domain.count, 0.1) if learns_slowly else 1 / (24 + 4 * decisions)
        trial = SampledTrial(domain, share)
        best = self._with_best_shift(self._best(candidates, trial), trial)
        best.bits *= 1 - self.repeats  # which the trial did not see
        if binned * domain.count < 1.005 * best.bits:
            best = min(best, self._binned(trial))
        return min(best, self._looking_back()) if looks_back else best

    def _candidates(self) -> list[Candidate]:
        """Those for the engines that a rough estimate does not rule out."""
        histogram, count = self.histogram, self.domain.count
        if not (self.domain.may_nest and 1 < len(histogram) < 0.75 * count):
            return self._on_values()
        table = _table_bits(histogram)
        ranked = measures.roughness(np.searchsorted(histogram.values, self.patch)) + table / count
        counted = (self.entropy + table + 3 * len(histogram)) / count
        behind = counted - min(self.roughness, ranked)
        gradual = self.step_bits < 2 and len(histogram) > 16 and not self.repeating
        repeats = self.recurring or self.repeating or self.short_matches or self.lumpy
        exact = repeats and count >= TINY and not gradual
        candidates = []
        if self._has_contours():
            return [Candidate(Method.CONTOURS, self.keys), self._numeric()[0]]
        if (exact or behind < 1 + (count >= TINY)) and 2 * len(histogram) < count:
            candidates.append(Candidate(Method.LABELS, self.ranks, table + 1.5 * len(histogram)))
            lopsided = len(histogram) == 2 or counted < 0.5  # too few surprises for a fair trial
            if lopsided or (count < SHORT and behind < 0.7 and len(histogram) <= 64):
                return candidates
        by_rank = len(histogram) > 2 and ranked < self.roughness - 0.05
        if by_rank:
            candidates += self._numeric(table=table)
        if not by_rank or self.repeating or ranked > self.roughness - (count >= SHORT) * 3:
            candidates += self._on_values()
        return candidates

    def _has_contours(self) -> bool:
        """Whether a grid's keys seldom change, and then mostly by one."""
        domain, keys = self.domain, self.histogram.values
        grid = domain.version > 1 and len(domain.strides) > 1 and domain.count >= SHORT
        small = self.wasted_bits == INTEGERS and -LARGEST_KEY <= keys[0] <= keys[-1] <= LARGEST_KEY
        calm = self.roughness < (0.6 if len(domain.strides) == 2 else 0.3)
        slow = calm and 0 < self.step_bits < 2 and len(keys) > 4
        return bool(grid and small and slow and not self.repeating)

    def _on_values(self) -> list[Candidate]:
        return self._numeric() + (self._numeric(shift) if (shift := self._shift()) else [])

    def _numeric(self, shift: float = 0.0, table: float = 0.0) -> list[Candidate]:
        """On ranks, if the bits of their table are given."""
        method = Method.RANKS if table else Method.VALUES
        keys, wasted_bits = (self.ranks, INTEGERS) if table else (self.keys, self.wasted_bits)
        settings = NumericSettings(self.domain, wasted_bits, self.near, shift)
        values, options = fit(settings, keys), [settings]
        if self.recurring and not self.repeating and self.domain.count >= SHORT:
            options.append(copy.copy(settings))
        options[-1].guessing = self.recurring or self.repeating
        return [Candidate(method, keys, table + SETTINGS_BITS, each, values) for each in options]

    def _shift(self) -> float:
        """What to add before taking logarithms, if the values span several octaves; else 0."""
        rich = len(self.histogram) >= 256 and self.roughness >= 6 and self.domain.count >= SHORT
        if self.histogram.values[0] < 0 or not rich:
            return 0.0
        ordered = np.sort(self.keys[sample_places(self.domain, 256)])
        quantiles = ordered[np.array([3, 20, 50, 95]) * len(ordered) // 100]
        least, low, half, high = values_of(quantiles, self.wasted_bits).tolist()
        if not high > 8 * low > 0 or high < 3 * half:
            return 0.0
        return math.ldexp(1.0, math.frexp(max(least / 2, low / 128, self._least_shift))[1])

    def _with_best_shift(self, best: Candidate, trial: SampledTrial) -> Candidate:
        for _ in range(3):
            if not best.numeric or best.numeric.shift < 32 * self._least_shift:
                break
            closer = self._best(self._numeric(best.numeric.shift / 32), trial)
            if closer.bits > 0.998 * best.bits:
                break
            best = closer
        return best

    def _best(self, candidates: list[Candidate], trial: SampledTrial) -> Candidate:
        for candidate in candidates:
            if numeric := candidate.numeric:
                slow = self.slow if numeric.guessing else 1.005 if numeric.shift else 1.0
                engine = numeric.engine(candidate.keys, candidate.values)
                candidate.bits += slow * trial.bits(engine, candidate.keys)
            elif candidate.method == Method.CONTOURS:
                contours = ContourEngine(self.domain, self.keys)
                candidate.bits += STILL_LEARNING * trial.bits(contours, self.keys)
            else:
                self._try_labels(candidate, trial)
        return min(candidates)

    def _try_labels(self, candidate: Candidate, trial: SampledTrial) -> None:
        counts, ranks = self.histogram.counts, self.ranks
        parts = self.domain.borders(self.near.strides), self.near.matcher(self.domain, ranks)
        tried = trial.bits(SymbolicEngine(*parts, _weights_of(counts), mixes=True), ranks)
        rarities = self.domain.count / counts[ranks[trial.places]]
        counted = trial.scale * total_log2(rarities) + 2 * len(counts)
        candidate.bits += min((STILL_LEARNING if self.lumpy else self.slow) * tried, counted)
        # Where keys linger, contexts would help with more to learn from than a trial has.
        whole, useless = self.domain.count <= WHOLE_TRIAL, tried > 0.98 * counted
        if useless and not self.repeating and (whole or self._changes() > 0.92):
            candidate.method = Method.COUNTED

    def _binned(self, trial: SampledTrial) -> Candidate:
        edges = choose_edges(self.histogram)
        bits = binned_bits(edges, self.histogram, self.keys[trial.places], trial.scale)
        return Candidate(Method.BINNED, self.keys, 1.002 * bits, numbers=edges)

    def _changes(self) -> float:
        """How often keys change, against independent ones."""
        present, counts = self.present, self.histogram.counts
        expected = len(present) - int((counts * counts).sum()) / len(present)
        return int(np.count_nonzero(present[1:] != present[:-1])) / expected

    def _may_look_back(self) -> bool:
        """Whether a fair share of the keys are repeats, and longer than a distance would be."""
        count, distinct = self.domain.count, len(self.histogram)
        if not count / 64 < distinct < 0.99 * count:
            return False
        long = self.step_bits > count.bit_length() + 2
        return long or measures.is_numbered(self.present, self.histogram)

    def _looking_back(self) -> Candidate:
        ranks = self.domain.present(self.ranks)
        distances = distances_back(ranks, len(self.histogram), in_runs=True)
        fresh = self.present[distances == 0]
        patch = measures.patches(fresh, Domain(fresh.shape))
        each = min(measures.roughness(patch, self.wasted_bits) + 2.5, rough_bits(patch[0]) + 0.3)
        each = 0.0 if measures.is_numbered(self.present, self.histogram) else each
        lengths = Histogram.of(np.frexp(distances)[1].astype(np.int64)).entropy()
        rests = total_log2(np.maximum(distances, 1) / 1.4 + 0.3)
        bits = lengths + rests + each * len(fresh) + 2 * SETTINGS_BITS
        return Candidate(Method.LOOKBACK, self.keys, 1.01 * bits, numbers=distances)


def fit_logarithms(keys: Keys, domain: Domain, octave: int) -> LogarithmSettings:
    """They guess where keys come in long repeats, which numeric predictions would miss."""
    settings = LogarithmSettings(domain, octave, choose_neighbourhood(keys, domain, domain.count))
    fit(settings, keys)
    settings.guessing = measures.repeated_share(domain.present(keys), 3.0, 64) > REPEATS
    return settings


def _table_bits(histogram: Histogram) -> float:
    gaps = np.diff(histogram.values).view(np.uint64)
    uneven = int(np.count_nonzero(gaps > 1))
    return 64.0 + total_log2(gaps) + 2.0 * min(len(gaps), 4 * uneven) if uneven else 16.0


def _weights_of(counts: Keys) -> Keys:
    """Each label's weight as a power of 4."""
    return np.minimum((np.frexp(counts)[1].astype(np.int64) - 1) // 2, HEAVIEST)
