"""From a column's links to its plan, at level 0 or above."""

from collections.abc import Callable
from typing import Any

import numpy as np

from mixcode.models.survey.numbering import number_all
from mixcode.models.tables.planning.costs import entropy, spread
from mixcode.models.tables.planning.forms import Keyed
from mixcode.models.tables.planning.graph import SHORTEST_SEARCHED, Links
from mixcode.models.tables.v1 import floats, forms, mixer, neighbours
from mixcode.models.tables.v1.codes import (
    FEW_LISTS,
    INTEGERS,
    LOOKED_UP,
    MIXED,
    NO_PARENT,
    VIEWS,
    CodesPlan,
)
from mixcode.models.tables.v1.column import ColumnPlan
from mixcode.models.tables.v1.lists import ADAPTIVE, FAST, LISTED, STEPS, Codes, Keys
from mixcode.models.tables.v1.parents import CHANGED, EXACT, Column, Fit
from mixcode.plugin import Strings

_WORTH_TABLES = 1024  # numbers
_WORTH_THE_ARRAY_MODEL = 4096
_WORTH_THE_BYTE_MODEL = 160  # bytes
_WORTH_A_DICTIONARY = 1.0  # bits a row, in the sample, where most repeats go unseen
_LONG_DICTIONARY = 1 << 16


class ColumnPlanner:
    """`parents` gathers the columns that the plan names, in the order of their numbers there."""

    def __init__(self, level: int, links: Links, coded: Callable[[int], Column]) -> None:
        self._level, self._links, self._coded = level, links, coded
        self.parents: list[int] = []

    def _number(self, parent: int) -> int:
        if parent not in self.parents:
            self.parents.append(parent)
        return self.parents.index(parent)

    def plan(self, column: Keyed) -> ColumnPlan:
        if not column.is_numeric:
            return self._strings(column)
        if function := self._function(column.codes, column.size):
            return self._with_dictionary(column, function)
        fitted, count = self._links.fitted, len(column.codes)
        fit = fitted.fit if fitted and fitted.fit.terms else None
        if fitted and fit and (plan := self._subtracting(column, fit, fitted.cost)):
            return plan
        if self._is_better_plain(column.size, count):
            plan = self._plain(column, column.row_keys()[column.codes > 0])
            is_float = column.form.kind in (forms.FLOAT32, forms.FLOAT64)
            plan.as_floats = is_float and column.form.scale == floats.BITS and plan.listing >= FAST
            return plan
        if self._level and (plan := self._stepping(column)):
            return plan
        codes = self._codes(column.codes, column.size, mixer.ORDERED, fit)
        plan = self._with_dictionary(column, codes)
        plan.fit = self._own(fit) if fit and self._level else None
        return plan

    def _is_better_plain(self, size: int, count: int) -> bool:
        if count < SHORTEST_SEARCHED:
            return 3 * size > count
        if self._level:
            diverse = 2 * size > count >= _WORTH_THE_ARRAY_MODEL * 2
            repeats = self._links.exact_gain > _WORTH_A_DICTIONARY  # as where whole rows recur
            return (diverse and not repeats) or size > _LONG_DICTIONARY
        return 4 * size > count

    def _own(self, fit: Fit) -> Fit:
        terms = (term._replace(parent=self._number(term.parent)) for term in fit.terms)
        return fit._replace(terms=tuple(terms))

    def _with_dictionary(self, column: Keyed, codes: CodesPlan) -> ColumnPlan:
        listing = FAST if column.size >= 2 * _WORTH_TABLES and not self._level else STEPS
        plan = ColumnPlan(column.form, column.size, column.values, listing, column.misses)
        plan.dictionary, plan.codes = True, codes
        return plan

    def _subtracting(self, column: Keyed, fit: Fit, cost: float) -> ColumnPlan | None:
        """A guess can use the dictionary, so above level 0 it is better unless that is dear."""
        count, links = len(column.codes), self._links
        assert links.fitted
        dictionary = _dictionary_cost(column)
        by_steps = links.fitted.plain_cost - links.fitted.step_cost
        saved = max([by_steps, 0, *(gain for _, _, gain in links.contexts)])
        rival = entropy(np.bincount(column.codes)) + dictionary - saved
        adaptive = self._level and not self._is_better_plain(column.size, count)
        if cost > (min(rival, dictionary + 0.3 * (cost < 1)) if adaptive else rival):
            return None
        parents = {term.parent: self._coded(term.parent) for term in fit.terms}
        residuals = column.row_keys() - fit.predict(parents, count)  # type: ignore[arg-type]
        plan = self._derived(column, residuals[column.codes > 0])
        plan.fit, plan.subtracts = self._own(fit), True
        return plan

    def _stepping(self, column: Keyed) -> ColumnPlan | None:
        """Where a dictionary costs more than it saves on the steps from row to row."""
        fitted, count = self._links.fitted, len(column.codes)
        if not fitted or 16 * column.size < count or fitted.step_cost > fitted.plain_cost - 1:
            return None
        middle = column.codes[count // 4 :][:4096].astype(np.float64)
        by_ranks = _spread(np.diff(middle)) + _dictionary_cost(column) + column.size / count
        if (fitted.fit.terms and fitted.cost < fitted.step_cost) or fitted.step_cost > by_ranks:
            return None
        plan = self._derived(column, np.diff(column.row_keys()[column.codes > 0], prepend=0))
        plan.summed = True
        return plan

    def _derived(self, column: Keyed, numbers: Keys) -> ColumnPlan:
        """For numbers in place of the keys of the rows that are not null."""
        count = len(column.codes)
        if self._level and count >= SHORTEST_SEARCHED:
            distinct, places = np.unique(numbers, return_inverse=True)
            if not self._is_better_plain(2 * len(distinct), count):
                codes = np.zeros(count, np.int32)
                codes[column.codes > 0] = places + 1
                plan = ColumnPlan(column.form, len(distinct), distinct, STEPS, dictionary=True)
                plan.codes = self._codes(codes, len(distinct), mixer.ORDERED)
                return self._with_misses(plan, column)
        return self._plain(column, numbers)

    def _with_misses(self, plan: ColumnPlan, column: Keyed) -> ColumnPlan:
        """One for each row that is not null."""
        if column.misses is not None:
            plan.misses = column.misses.take(column.codes[column.codes > 0] - 1)
            plan.miss_listing = self._listing(plan.misses)
        return plan

    def _plain(self, column: Keyed, numbers: Keys) -> ColumnPlan:
        plan = ColumnPlan(column.form, len(numbers), numbers, self._listing(numbers))
        plan.codes = self._mask(column.codes > 0)
        return self._with_misses(plan, column)

    def _mask(self, present: Any) -> CodesPlan | None:
        return None if present.all() else self._codes(present.astype(np.int32), 1, mixer.LABELS)

    def _listing(self, numbers: Any) -> int:
        if len(numbers) >= (_WORTH_THE_ARRAY_MODEL if self._level else _WORTH_TABLES):
            return ADAPTIVE if self._level else FAST
        real = numbers.astype(np.float64)
        return STEPS if _spread(np.diff(real, prepend=0.0)) < _spread(real) else LISTED

    def _strings(self, column: Keyed) -> ColumnPlan:
        strings, present = column.values, column.codes > 0
        count = int(present.sum())
        plan = ColumnPlan(column.form, column.size, strings)
        if 10 * column.size > 9 * count:
            plan.size, plan.codes = count, self._mask(present)
            if column.size < count:
                plan.values = _taken(strings, column.codes[present] - 1)
        else:
            function = self._function(column.codes, column.size)
            plan.dictionary = True
            plan.codes = function or self._codes(column.codes, column.size, mixer.FRESH)
        plan.listing = not self._level or len(plan.values.data) < _WORTH_THE_BYTE_MODEL
        return plan

    def _function(self, codes: Codes, size: int) -> CodesPlan | None:
        """A lookup, if a parent's value settles the code."""
        for parent in self._usable(self._links.exact)[:3]:
            lists, total = self._coded(parent).ranks
            entries = np.full(total, -1, np.int32)
            entries[lists] = codes
            if np.array_equal(entries.take(lists), codes):
                lengths = (entries >= 0).astype(np.int64)
                inner = self._entries(entries[entries >= 0], size)
                number = self._number(parent)
                return CodesPlan(LOOKED_UP, parent=number, lengths=lengths, entries=inner)
        return None

    def _usable(self, parents: list[int]) -> list[int]:
        """At level 0, those that a reader has codes for without sorting."""
        return [each for each in parents if self._level or self._coded(each).distinct is not None]

    def _entries(self, entries: Codes, size: int) -> CodesPlan:
        alone = ColumnPlanner(self._level, Links(recurs=True), self._coded)
        if self._level and len(entries) >= 4 * SHORTEST_SEARCHED:
            return alone._mixed(entries, size, mixer.ORDERED, None)
        return CodesPlan(INTEGERS, entries, self._listing(entries))

    def _codes(self, codes: Codes, size: int, order: int, fit: Fit | None = None) -> CodesPlan:
        if len(codes) < SHORTEST_SEARCHED:
            return CodesPlan(INTEGERS, codes, self._listing(codes))
        if codes.min() == codes.max():
            entries = CodesPlan(INTEGERS, codes[:1])
            return CodesPlan(LOOKED_UP, lengths=np.ones(1, np.int64), entries=entries)
        return self._mixed(codes, size, order, fit) if self._level else self._static(codes, size)

    def _mixed(self, codes: Codes, size: int, order: int, fit: Fit | None) -> CodesPlan:
        links, views = self._links, [(NO_PARENT, EXACT)] * VIEWS
        masks = [1 << feature for feature in range(len(links.contexts))]
        for feature, (parent, view, _) in enumerate(links.contexts):
            views[feature] = self._number(parent), view
        if links.changes_with is not None:
            views[neighbours.CHANGED] = self._number(links.changes_with), CHANGED
        masks += [0b11] * (len(links.contexts) > 1)
        masks += [0b111] * (len(links.contexts) > 2)
        masks += [1 << neighbours.GUESS] * (fit is not None)
        masks += [1 << neighbours.PREVIOUS | 1 << neighbours.CHANGED] * links.recurs
        masks += [1 << neighbours.PREVIOUS | 1] * (links.recurs and bool(links.contexts))
        masks += [0] * (len(masks) < 5)
        bits = min(len(codes) * len(masks) // 4, 16 * size * size).bit_length()
        bits = min(max(bits, 8), len(codes).bit_length() + 1, 19)
        return CodesPlan(MIXED, codes, order=order, bucket_bits=bits, views=views, masks=masks)

    def _static(self, codes: Codes, size: int) -> CodesPlan:
        """The shortest of the array code and the lookups by a few parents."""
        middle = codes[len(codes) // 2 :][:2048].astype(np.float64)
        steps = _spread(np.diff(middle))
        alone = entropy(np.bincount(codes))
        plain = CodesPlan(INTEGERS, codes, self._listing(codes))
        best = min(steps, alone + 0.1) * len(codes), plain
        for parent in NO_PARENT, *self._usable(self._links.exact)[:2]:
            lists, total = (np.zeros_like(codes), 1) if parent < 0 else self._coded(parent).ranks
            bits, plan = self._lookup(codes, size, lists, total)
            best = min(best, (bits, plan._replace(parent=parent)), key=lambda pair: pair[0])
        plan = best[1]
        return plan if plan.parent < 0 else plan._replace(parent=self._number(plan.parent))

    def _lookup(self, codes: Codes, size: int, lists: Codes, total: int) -> tuple[float, CodesPlan]:
        pairs = np.left_shift(lists, 32, dtype=np.int64)
        pairs |= codes
        pairs, numbers = number_all(pairs, min(len(codes), total * (size + 1)))
        owners, entries, counts = pairs >> 32, pairs.astype(np.int32), np.bincount(numbers)
        order = np.lexsort((entries, np.frexp(counts**2)[1], owners))
        lengths = np.bincount(owners, minlength=total)
        places = np.empty(len(order), np.int32)
        places[order] = lengths.cumsum().take(owners[order]) - 1 - np.arange(len(order))
        tables = owners if total <= FEW_LISTS else np.frexp(lengths**2)[1].take(owners)
        cells = np.bincount(tables * (size + 1) + places, counts).astype(np.int64)
        given = entropy(cells) - entropy(np.bincount(tables, counts).astype(np.int64))
        listed = len(entries) * (np.frexp(size)[1] + 1) + entropy(np.bincount(lengths)) * total
        inner = self._entries(entries[order], size)
        plan = CodesPlan(LOOKED_UP, places.take(numbers), lengths=lengths, entries=inner)
        return given * len(codes) + listed + 4 * min(int(np.count_nonzero(cells)), 2000), plan


def _spread(numbers: Any) -> float:
    return spread(numbers, np.ones(len(numbers)))


def _dictionary_cost(column: Keyed) -> float:
    gaps = np.diff(column.values).astype(np.float64)
    return (_spread(gaps) + 1) * column.size / len(column.codes)


def _taken(strings: Strings, which: Any) -> Strings:
    lengths = np.diff(strings.offsets).take(which)
    offsets = np.append(0, lengths.cumsum())
    sources = np.repeat(strings.offsets.take(which) - offsets[:-1], lengths)
    return Strings(offsets, strings.data.take(sources + np.arange(offsets[-1])))
