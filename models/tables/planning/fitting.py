"""Choosing a column's regressors, and a fit that outliers do not spoil."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from mixcode import compiled, kernel, lanes, native
from mixcode.models.survey import selection
from mixcode.models.survey.selection import FACTORS, add_multiple, fill_weights, new_state
from mixcode.models.tables.planning.costs import spread
from mixcode.models.tables.planning.forms import Keyed
from mixcode.models.tables.v1.cells import MAX_TERMS
from mixcode.models.tables.v1.parents import Fit, Term

_WIDTH = 16
_UNKNOWNS = MAX_TERMS + 1  # with the intercept
_COLUMNS = _UNKNOWNS + 1  # with the child
_WORTH_A_STEP = 0.01  # of the squares that are left
_ROUNDS = 4  # of reweighting
_PRECISION = 40  # bits of a coefficient


class Fitted(NamedTuple):
    fit: Fit  # whose parents are the table's columns
    cost: float  # in bits a row, of the residuals
    plain_cost: float  # the same without the fit
    step_cost: float  # and of the differences from row to row


class Regressions:
    """Fits columns with more than the `fewest` values, by terms that save `price` bits a row."""

    def __init__(self, columns: Sequence[Keyed], rows: Any, fewest: int, price: float) -> None:
        self.suited = [each.is_numeric and each.size > fewest for each in columns]
        if not any(self.suited):
            return
        values, present = np.zeros((2, len(columns), 2, len(rows)))
        both, self._centres = np.stack([rows, np.maximum(rows - 1, 0)]), dict[int, int]()
        for number, column in enumerate(columns):
            if column.is_numeric and column.size > 1:
                codes, below = column.codes.take(both), column.counts[1:].cumsum()
                self._centres[number] = column.values.item(below.searchsorted(below[-1] / 2))
                present[number] = codes > 0
                values[number] = column.values.take(codes - 1) - self._centres[number]
        values, present = (values * present).reshape(-1, len(rows)), present.reshape(-1, len(rows))
        self._sample = compiled(_Sample(values, present, price))
        self._sample.centre()

    def fit(self, child: int, candidates: Sequence[int]) -> Fitted:
        rows = [2 * each + lag for lag in (0, 1) for each in candidates if each in self._centres]
        offered, chosen = np.array([2 * child, *rows], np.int64), np.zeros(MAX_TERMS, np.int64)
        state = new_state(len(offered), MAX_TERMS + 1)  # the last row is for the weights
        count = self._sample.select(offered, state, chosen)
        chosen, solution, costs = offered[chosen[:count]], np.zeros(_UNKNOWNS), np.zeros(3)
        count = self._sample.refine(2 * child, chosen, solution, costs)
        intercept, real, terms = self._centres[child] + round(solution[0]), 0.0, []
        for row, coefficient in zip(chosen[:count].tolist(), solution[1:].tolist(), strict=False):
            shift = 0 if coefficient.is_integer() else max(_PRECISION - np.frexp(coefficient)[1], 0)
            numerator = round(coefficient * 2 ** int(shift))
            if abs(numerator) >> 62 or shift > 255:
                return Fitted(Fit(), costs[1], *costs[1:])
            terms.append(Term(row // 2, row % 2, numerator, int(shift)))
            if shift:
                real += coefficient * self._centres[row // 2]
            else:
                intercept -= numerator * self._centres[row // 2]
        intercept = (intercept - round(real) + 2**63) % 2**64 - 2**63
        return Fitted(Fit(intercept, tuple(terms)), *costs.tolist())


@kernel
def _dot(first: Any, second: Any, weights: Any) -> float:
    sums = lanes.splat(0.0, _WIDTH)
    for row in range(0, len(first), _WIDTH):
        product = lanes.load(first, row, _WIDTH) * lanes.load(second, row, _WIDTH)
        sums += product * lanes.load(weights, row, _WIDTH)
    return float(lanes.total(sums))


@native(boundscheck=False)
class _Sample:
    """Row 2·c of each matrix is a sample of column c, and the next the same a row earlier."""

    def __init__(self, values: Any, present: Any, price: float) -> None:
        self.values, self.present, self.price = values, present, price
        self.centred = np.empty_like(values)
        self.ones, self.complete, self.weights, self.residuals = np.ones((4, values.shape[1]))
        self.squares, self.state = np.empty(len(values)), new_state(_COLUMNS, _UNKNOWNS)

    def centre(self) -> None:
        for index in range(len(self.values)):
            values, present, centred = self.values[index], self.present[index], self.centred[index]
            mean = _dot(values, present, self.ones) / max(_dot(present, present, self.ones), 1.0)
            for row in range(len(values)):
                centred[row] = (values[row] - mean) * present[row]
            self.squares[index] = _dot(centred, centred, self.ones)

    def select(self, offered: Any, state: Any, chosen: Any) -> int:
        """The first row offered is the child. Its residuals are worked out afresh for each step,
        since a small term beside a huge one is lost in their squares."""
        residuals, weights, centred = self.residuals, state[-1], self.centred
        for column, row in enumerate(offered):
            selection.offer(state, column, self.squares[row])
        for count in range(MAX_TERMS):
            fill_weights(state, chosen[:count], weights)
            residuals[:] = 0.0
            add_multiple(residuals, 1.0, centred[offered[0]])
            for column in chosen[:count]:
                add_multiple(residuals, -weights[column], centred[offered[column]])
            self._products(offered, residuals, state[selection.ALONG])
            left = _dot(residuals, residuals, self.ones)
            least = max(_WORTH_A_STEP * left, 1e-20 * self.squares[offered[0]])
            best = chosen[count] = selection.best_column(state, least, 1.001)
            if not best:
                return count
            self._products(offered, centred[offered[best]], state[FACTORS + count])
            selection.take_column(state, count, best)
        return MAX_TERMS

    def _products(self, offered: Any, other: Any, products: Any) -> None:
        for column, row in enumerate(offered):
            products[column] = _dot(self.centred[row], other, self.ones)

    def refine(self, child: int, terms: Any, solution: Any, costs: Any) -> int:
        """Keep the first terms that pay. Gives their number, and fills in a `Fitted`'s costs."""
        own, steps, both = self.present[child], self.residuals, self.complete
        for row in range(len(own)):
            steps[row] = self.values[child, row] - self.values[child + 1, row]
            both[row] = own[row] * self.present[child + 1, row]
        costs[1], costs[2] = spread(self.values[child], own), spread(steps, both)
        costs[0], kept, trial = costs[1], 0, lanes.scratch(np.float64, _UNKNOWNS)
        for count in range(1, len(terms) + 1):
            cost = self._robust_fit(child, terms[:count], trial)
            share = _dot(both, both, own) / max(_dot(own, own, own), 1.0)
            cost = share * cost + (1 - share) * (costs[1] + 1)
            if cost < costs[0] - self.price * (count - kept):
                costs[0], kept = cost, count
                for index in range(count + 1):
                    solution[index] = trial[index]
        return kept

    def _robust_fit(self, child: int, terms: Any, solution: Any) -> float:
        """Reweighted least squares, on the rows that have every term. Gives the residuals' cost."""
        for row in range(len(self.complete)):
            self.complete[row] = self.present[child, row]
            for term in terms:
                self.complete[row] *= self.present[term, row]
            self.weights[row] = self.complete[row]
        for _ in range(_ROUNDS):
            self._solve(child, terms, solution)
            self._find_residuals(child, terms, solution)
            _reweigh(self.residuals, self.complete, self.weights)
        return self._rounded_if_better(child, terms, solution)

    def _solve(self, child: int, terms: Any, solution: Any) -> None:
        """Weighted least squares. The columns are the child, the intercept and the terms."""
        order, found = lanes.scratch(np.int64, _UNKNOWNS), lanes.scratch(np.float64, _COLUMNS)
        for step in range(len(terms) + 1):
            pivot = self.values[terms[step - 1]] if step else self.ones
            products, order[step] = self.state[FACTORS + step], step + 1
            products[:] = 0.0
            products[0] = _dot(pivot, self.values[child], self.weights)
            for later in range(step, len(terms) + 1):
                other = self.values[terms[later - 1]] if later else self.ones
                products[later + 1] = _dot(pivot, other, self.weights)
            selection.take_column(self.state, step, step + 1)
        fill_weights(self.state, order[: len(terms) + 1], found)
        for step in range(len(terms) + 1):
            solution[step] = found[step + 1] if abs(found[step + 1]) < 1e18 else 0.0

    def _find_residuals(self, child: int, terms: Any, solution: Any) -> None:
        self.residuals[:] = -solution[0]
        add_multiple(self.residuals, 1.0, self.values[child])
        for index in range(len(terms)):
            add_multiple(self.residuals, -solution[index + 1], self.values[terms[index]])

    def _rounded_if_better(self, child: int, terms: Any, solution: Any) -> float:
        """Sums and differences have whole coefficients, which a few exceptions hide."""
        cost, rounded = spread(self.residuals, self.complete), lanes.scratch(np.float64, _UNKNOWNS)
        for index in range(len(terms) + 1):
            rounded[index] = np.rint(solution[index])
            if index and abs(rounded[index] - solution[index]) > 0.05 * abs(solution[index]):
                return cost
        self._find_residuals(child, terms, rounded)
        whole = spread(self.residuals, self.complete)
        if whole > cost + 0.02:
            return cost
        for index in range(len(terms) + 1):
            solution[index] = rounded[index]
        return whole


@kernel
def _reweigh(residuals: Any, complete: Any, weights: Any) -> None:
    """As under a Cauchy distribution, whose scale is the geometric mean of their sizes."""
    logs = count = 0
    for row in range(len(weights)):
        logs += (lanes.reinterpret(abs(residuals[row]) + 0.25, np.int64) >> 32) * int(complete[row])
        count += int(complete[row])
    scale = 2 * lanes.reinterpret(logs // max(count, 1) << 32, np.float64) + 0.25
    for row in range(len(weights)):
        weights[row] = complete[row] / (1 + residuals[row] * residuals[row] / (scale * scale))
