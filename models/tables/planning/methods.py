"""From a column's links to its plan, at level 0 or above."""

from typing import Any

import numpy as np

from mixcode.models.survey.estimates import mean_length
from mixcode.models.survey.periods import find_period
from mixcode.models.tables.planning.costs import entropy, spread_of
from mixcode.models.tables.planning.fitting import Fitted
from mixcode.models.tables.planning.forms import Keyed
from mixcode.models.tables.planning.graph import SHORTEST_SEARCHED, Links
from mixcode.models.tables.planning.lookups import as_function, as_list, as_lists
from mixcode.models.tables.v1 import floats, forms, neighbours
from mixcode.models.tables.v1.cells import RANKS, Block, Codes, Keys
from mixcode.models.tables.v1.codes import INTEGERS, MIXED, NO_PARENT, VIEWS, CodesPlan
from mixcode.models.tables.v1.column import ColumnPlan
from mixcode.models.tables.v1.lists import ADAPTIVE, FAST, LISTED, STEPS
from mixcode.models.tables.v1.mixer import FRESH, LABELS, ORDERED
from mixcode.models.tables.v1.parents import CHANGED, EXACT, Fit, predict, ranks_of
from mixcode.protocol.leaves import gather_strings, size_of

_WORTH_TABLES, _LONG_LIST = 1024, 2048  # numbers
_WORTH_THE_ARRAY_MODEL, _LONG_DICTIONARY = 4096, 1 << 16
_WORTH_THE_BYTE_MODEL = 160  # bytes
_WORTH_A_DICTIONARY = 1.0  # bits a row, in the sample, where most repeats go unseen
# What must be saved at level 0 for the time that a method takes: bits, and bits a row.
_ARRAY_PRICE, _PARENT_PRICE = (1000, 0.1), (300, 0.03)


class ColumnPlanner:
    """`parents` gathers the columns that the plan names, with their numbers there."""

    def __init__(self, level: int, links: Links, coded: Block) -> None:
        self._level, self._links, self._coded = level, links, coded
        self.parents: dict[int, int] = {}
        # At level 0, only contexts that a reader has codes for without sorting.
        self._exact = [each for each in links.exact if level or coded.table[each, RANKS]]

    def _number(self, parent: int) -> int:
        return self.parents.setdefault(parent, len(self.parents))

    def plan(self, column: Keyed) -> ColumnPlan:
        if not column.is_numeric:
            return self._strings(column)
        if self._links.leads:
            return self._with_dictionary(column, self._codes(column.codes, column.counts, FRESH))
        if function := self._function(column):
            return self._with_dictionary(column, function)
        fitted, count = self._links.fitted, len(column.codes)
        fit = fitted.fit if fitted and fitted.fit.terms else None
        if fitted and fit and (plan := self._subtracting(column, fitted)):
            return plan
        plain = self._is_better_plain(column.size, count)
        if self._is_better_in_steps(column, plain):
            steps = np.diff(column.present(column.values), prepend=0)
            return self._by_rows(column, steps, summed=True)
        if plain:
            plan = self._by_rows(column, column.present(column.values))
            is_float = column.form.kind in (forms.FLOAT32, forms.FLOAT64)
            plan.as_floats = is_float and column.form.scale == floats.BITS and plan.listing >= FAST
            return plan
        codes = self._codes(column.codes, column.counts, ORDERED, fit)
        return self._with_dictionary(column, codes, self._own(fit) if fit and self._level else None)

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

    def _with_dictionary(self, column: Keyed, codes: CodesPlan, fit: Any = None) -> ColumnPlan:
        listing = FAST if column.size >= _LONG_LIST and not self._level else STEPS
        listing = self._listing(column.values) if self._links.leads else listing
        values = column.form, column.size, column.values, listing, column.misses
        return ColumnPlan(*values, dictionary=True, codes=codes, fit=fit)

    def _subtracting(self, column: Keyed, fitted: Fitted) -> ColumnPlan | None:
        """A guess can use the dictionary, so above level 0 it is better unless that is dear."""
        count, dictionary = len(column.codes), _dictionary_cost(column)
        saved = max(fitted.plain_cost - fitted.step_cost, self._links.exact_gain)
        rival = entropy(column.counts) + dictionary - saved
        adaptive = self._level and not self._is_better_plain(column.size, count)
        if fitted.cost > (min(rival, dictionary + 1) if adaptive else rival):
            return None
        predictions = predict(self._coded, fitted.fit.fields, count)
        predictions = predictions[column.codes > 0] if column.counts[0] else predictions
        residuals = column.present(column.values) - predictions
        return self._by_rows(column, residuals, fit=self._own(fitted.fit), subtracts=True)

    def _is_better_in_steps(self, column: Keyed, plain: bool) -> bool:
        """Where a dictionary costs more than it saves on them, or level 0 would send a sign."""
        fitted, count = self._links.fitted, len(column.codes)
        if not fitted or 16 * column.size < count or fitted.step_cost > fitted.plain_cost - 1:
            return False
        if plain or not self._level:
            return plain and not self._level and bool(np.diff(column.codes).min() >= 0)
        steps = np.diff(column.codes[count // 4 :][:4096])
        by_ranks = spread_of(steps) + _dictionary_cost(column) + column.size / count
        return fitted.step_cost <= min(by_ranks, fitted.cost if fitted.fit.terms else by_ranks)

    def _by_rows(self, column: Keyed, numbers: Keys, **options: Any) -> ColumnPlan:
        """For a number in each row that is not null."""
        plan = ColumnPlan(column.form, len(numbers), numbers, self._listing(numbers), **options)
        plan.codes = self._mask(column)
        if column.misses is not None:
            plan.misses = column.present(column.misses)
            plan.miss_listing = self._listing(plan.misses)
        return plan

    def _mask(self, column: Keyed) -> CodesPlan:
        counts = np.array([nulls := column.counts[0], len(column.codes) - nulls])
        return self._codes(np.minimum(column.codes, 1), counts, LABELS) if nulls else CodesPlan()

    def _listing(self, numbers: Any) -> int:
        if len(numbers) >= (_WORTH_THE_ARRAY_MODEL if self._level else _WORTH_TABLES):
            return ADAPTIVE if self._level else FAST
        return STEPS if mean_length(numbers[1:] - numbers[:-1]) < mean_length(numbers) else LISTED

    def _strings(self, column: Keyed) -> ColumnPlan:
        strings, count = column.values, len(column.codes) - column.counts.item(0)
        plan = ColumnPlan(column.form, column.size, strings)
        if 10 * column.size > 9 * count:
            plan.size, plan.codes = count, self._mask(column)
            if column.size < count:
                codes = column.codes[column.codes > 0]
                plan.values = gather_strings(strings, codes, size_of(strings.offsets, codes))
        else:
            plan.dictionary = True
            plan.codes = self._function(column) or self._codes(column.codes, column.counts, FRESH)
        plan.listing = not self._level or len(plan.values.data) < _WORTH_THE_BYTE_MODEL
        return plan

    def _function(self, column: Keyed) -> CodesPlan | None:
        """A lookup, if a parent's value settles the code."""
        likely = self._level or 3 * self._links.exact_gain > entropy(column.counts)
        for parent in self._exact[: 3 if likely else 0]:
            if plan := as_function(column.codes, *ranks_of(self._coded, parent)):
                return self._looked_up(plan, parent, column.size)
        return None

    def _looked_up(self, plan: CodesPlan, parent: int, size: int) -> CodesPlan:
        number = parent if parent == NO_PARENT else self._number(parent)
        if self._level and len(plan.entries) >= 4 * SHORTEST_SEARCHED:
            alone = ColumnPlanner(self._level, Links(recurs=True), self._coded)
            entries = alone._mixed(plan.entries, size, ORDERED, None)
        else:
            entries = CodesPlan(INTEGERS, plan.entries, self._listing(plan.entries))
        return plan._replace(parent=number, entries=entries)

    def _codes(self, codes: Codes, counts: Keys, order: int, fit: Fit | None = None) -> CodesPlan:
        if len(codes) < SHORTEST_SEARCHED:
            return CodesPlan(INTEGERS, codes, self._listing(codes))
        if counts.item(codes.item(0)) == len(codes):
            return self._looked_up(as_list(codes, counts), NO_PARENT, len(counts) - 1)
        if self._level:
            return self._mixed(codes, len(counts) - 1, order, fit)
        return self._static(codes, counts)

    def _mixed(self, codes: Codes, size: int, order: int, fit: Fit | None) -> CodesPlan:
        links, views = self._links, [(NO_PARENT, EXACT)] * VIEWS
        masks = [1 << feature for feature in range(len(links.contexts))]
        for feature, (parent, view) in enumerate(links.contexts):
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

    def _static(self, codes: Codes, counts: Keys) -> CodesPlan:
        """The array code, or a lookup by a parent or by none. Estimates choose what is tried."""
        count, size, middle = len(codes), len(counts) - 1, codes[len(codes) // 2 :][:1024]
        alone = entropy(counts) * count + min(size * size.bit_length(), 0.1 * count)
        steps = 0 if find_period(codes) else spread_of(middle[1:] - middle[:-1]) * count
        steps += _ARRAY_PRICE[0] + _ARRAY_PRICE[1] * count
        best = min(alone, steps) - _PARENT_PRICE[0] - _PARENT_PRICE[1] * count
        promising = alone - 1.2 * self._links.exact_gain * count < best
        for parent in self._exact[: 2 * promising]:
            bits, plan = as_lists(codes, size, *ranks_of(self._coded, parent))
            if bits < best:
                return self._looked_up(plan, parent, size)
        if steps < alone or size > _WORTH_TABLES:
            return CodesPlan(INTEGERS, codes, FAST)
        return self._looked_up(as_list(codes, counts), NO_PARENT, size)


def _dictionary_cost(column: Keyed) -> float:
    return (spread_of(np.diff(column.values)) + 1) * column.size / len(column.codes)
