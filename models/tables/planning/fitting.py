"""Choosing a column's regressors, and a fit that outliers do not spoil."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from mixcode import kernel, lanes
from mixcode.models.survey.selection import (
    ALONG,
    FACTORS,
    add_multiple,
    best_column,
    fill_weights,
    new_state,
    offer,
    take_column,
)
from mixcode.models.tables.planning.costs import spread
from mixcode.models.tables.planning.forms import Keyed
from mixcode.models.tables.v1.parents import MAX_TERMS, Fit, Term

_WIDTH = 16
_UNKNOWNS = MAX_TERMS + 1  # with the intercept
_COLUMNS = _UNKNOWNS + 1  # with the child
_WORTH_A_STEP = 0.01  # of the squares that are left
_WORTH_A_TERM = 0.04  # bits a row
_ROUNDS = 4  # of reweighting
_PRECISION = 40  # bits of a coefficient


class Fitted(NamedTuple):
    fit: Fit  # whose parents are the table's columns
    cost: float  # in bits a row, of the residuals
    plain_cost: float  # the same without the fit
    step_cost: float  # and of the differences from row to row


class Regressions:
    """Row 2·c of each matrix is a sample of column c, and the next the same a row earlier."""

    def __init__(self, columns: Sequence[Keyed], rows: Any, fewest: int) -> None:
        """Only columns with more than the `fewest` values are fitted."""
        self._columns, self._fewest = columns, fewest
        self._values, self._present = np.zeros((2, 2 * len(columns), len(rows)))
        both, self._centres = np.stack([rows, np.maximum(rows - 1, 0)]), [0] * len(columns)
        wanted = any(map(self.suits, range(len(columns))))
        for number, column in enumerate(columns):
            if wanted and column.is_numeric and column.size > 1:
                codes, below = column.codes.take(both), column.counts[1:].cumsum()
                median = below.searchsorted(below[-1] / 2)
                self._centres[number] = centre = column.values.item(median)
                own, present = slice(2 * number, 2 * number + 2), codes > 0
                self._present[own] = present
                self._values[own] = (column.values.take(codes - 1) - centre) * present
        self._centred, self._squares = np.empty_like(self._values), np.empty(len(self._values))
        _centre(self._values, self._present, self._centred, self._squares)
        self._varied = set((np.flatnonzero(self._squares) // 2).tolist())
        self._work, self._state = np.zeros((6, len(rows))), new_state(_COLUMNS, _UNKNOWNS)

    def suits(self, child: int) -> bool:
        return self._columns[child].is_numeric and self._columns[child].size > self._fewest

    def fit(self, child: int, candidates: Sequence[int]) -> Fitted:
        rows = [2 * each + lag for lag in (0, 1) for each in candidates if each in self._varied]
        offered, chosen = np.array([2 * child, *rows], np.int64), np.zeros(MAX_TERMS, np.int64)
        state = new_state(len(offered), MAX_TERMS + 1)  # the last row is for the weights
        count = _select(self._centred, self._squares, offered, state, chosen, self._work)
        chosen, solution, costs = offered[chosen[:count]], np.zeros(_UNKNOWNS), np.zeros(3)
        count = _refine(
            self._values, self._present, 2 * child, chosen, solution, self._work, self._state, costs
        )
        intercept, terms = self._centres[child] + round(solution[0]), []
        real = 0.0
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
def _dot(first: Any, second: Any) -> float:
    sums = lanes.splat(0.0, _WIDTH)
    for row in range(0, len(first), _WIDTH):
        sums += lanes.load(first, row, _WIDTH) * lanes.load(second, row, _WIDTH)
    return float(lanes.total(sums))


@kernel
def _weighted_dot(first: Any, second: Any, weights: Any) -> float:
    sums = lanes.splat(0.0, _WIDTH)
    for row in range(0, len(first), _WIDTH):
        product = lanes.load(first, row, _WIDTH) * lanes.load(second, row, _WIDTH)
        sums += product * lanes.load(weights, row, _WIDTH)
    return float(lanes.total(sums))


@kernel
def _centre(values: Any, present: Any, centred: Any, squares: Any) -> None:
    for index in range(len(values)):
        mean = _dot(values[index], present[index]) / max(_dot(present[index], present[index]), 1.0)
        for row in range(values.shape[1]):
            centred[index, row] = (values[index, row] - mean) * present[index, row]
        squares[index] = _dot(centred[index], centred[index])


@kernel
def _select(centred: Any, squares: Any, offered: Any, state: Any, chosen: Any, work: Any) -> int:
    """The first row offered is the child. Its residuals are worked out afresh for each step, since
    a small term beside a huge one is lost in their squares."""
    residuals, weights = work[0], state[-1]
    for column, row in enumerate(offered):
        offer(state, column, squares[row])
    for count in range(MAX_TERMS):
        fill_weights(state, chosen[:count], weights)
        residuals[:] = 0.0
        add_multiple(residuals, 1.0, centred[offered[0]])
        for column in chosen[:count]:
            add_multiple(residuals, -weights[column], centred[offered[column]])
        _products(centred, offered, residuals, state[ALONG])
        least = max(_WORTH_A_STEP * _dot(residuals, residuals), 1e-20 * squares[offered[0]])
        best = chosen[count] = best_column(state, least, 1.001)
        if not best:
            return count
        _products(centred, offered, centred[offered[best]], state[FACTORS + count])
        take_column(state, count, best)
    return MAX_TERMS


@kernel
def _products(centred: Any, offered: Any, other: Any, products: Any) -> None:
    for column, row in enumerate(offered):
        products[column] = _dot(centred[row], other)


@kernel
def _solve(
    values: Any, child: int, terms: Any, ones: Any, weights: Any, state: Any, solution: Any
) -> None:
    """Weighted least squares. The columns are the child, the intercept and the terms."""
    order, found = lanes.scratch(np.int64, _UNKNOWNS), lanes.scratch(np.float64, _COLUMNS)
    for step in range(len(terms) + 1):
        pivot, products = values[terms[step - 1]] if step else ones, state[FACTORS + step]
        products[:] = 0.0
        products[0] = _weighted_dot(pivot, values[child], weights)
        for later in range(step, len(terms) + 1):
            other = values[terms[later - 1]] if later else ones
            products[later + 1] = _weighted_dot(pivot, other, weights)
        order[step] = step + 1
        take_column(state, step, step + 1)
    fill_weights(state, order[: len(terms) + 1], found)
    for step in range(len(terms) + 1):
        solution[step] = found[step + 1] if abs(found[step + 1]) < 1e18 else 0.0


@kernel
def _residuals(values: Any, child: int, terms: Any, solution: Any, residuals: Any) -> None:
    residuals[:] = -solution[0]
    add_multiple(residuals, 1.0, values[child])
    for index in range(len(terms)):
        add_multiple(residuals, -solution[index + 1], values[terms[index]])


@kernel(inline=False)
def _robust_fit(
    values: Any, present: Any, child: int, terms: Any, solution: Any, work: Any, state: Any
) -> float:
    """Reweighted least squares, on the rows that have every term. Gives the residuals' cost."""
    ones, complete, weights, residuals = work[0], work[1], work[2], work[3]
    ones[:] = 1.0
    for row in range(len(ones)):
        complete[row] = present[child, row]
        for term in terms:
            complete[row] *= present[term, row]
        weights[row] = complete[row]
    for _ in range(_ROUNDS):
        _solve(values, child, terms, ones, weights, state, solution)
        _residuals(values, child, terms, solution, residuals)
        _reweigh(residuals, complete, weights)
    return _rounded_if_better(values, child, terms, solution, residuals, complete)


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


@kernel
def _rounded_if_better(
    values: Any, child: int, terms: Any, solution: Any, residuals: Any, complete: Any
) -> float:
    """Sums and differences have whole coefficients, which a few exceptions hide."""
    cost, rounded = spread(residuals, complete), lanes.scratch(np.float64, _UNKNOWNS)
    for index in range(len(terms) + 1):
        rounded[index] = np.rint(solution[index])
        if index and abs(rounded[index] - solution[index]) > 0.05 * abs(solution[index]):
            return cost
    _residuals(values, child, terms, rounded, residuals)
    if spread(residuals, complete) > cost + 0.02:
        return cost
    for index in range(len(terms) + 1):
        solution[index] = rounded[index]
    return spread(residuals, complete)


@kernel
def _refine(
    values: Any,
    present: Any,
    child: int,
    terms: Any,
    solution: Any,
    work: Any,
    state: Any,
    costs: Any,
) -> int:
    """Keep the first terms that pay. Gives their number, and fills in a `Fitted`'s costs."""
    own, steps, both = present[child], work[4], work[5]
    for row in range(len(own)):
        steps[row] = values[child, row] - values[child + 1, row]
        both[row] = own[row] * present[child + 1, row]
    costs[1], costs[2] = spread(values[child], own), spread(steps, both)
    costs[0], kept, trial = costs[1], 0, lanes.scratch(np.float64, _UNKNOWNS)
    for count in range(1, len(terms) + 1):
        cost = _robust_fit(values, present, child, terms[:count], trial, work, state)
        share = _dot(work[1], work[1]) / max(_dot(own, own), 1.0)
        cost = share * cost + (1 - share) * (costs[1] + 1)
        if cost < costs[0] - _WORTH_A_TERM * (count - kept):
            costs[0], kept = cost, count
            for index in range(count + 1):
                solution[index] = trial[index]
    return kept
