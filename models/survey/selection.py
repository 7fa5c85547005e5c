"""Forward selection under least squares, by a pivoted Cholesky factorisation. Column 0 is the
target. A `state` has a place for each column in each of its rows."""

import math

import numpy as np

from mixcode import exact, kernel, lanes
from mixcode.models.arrays.v1.types import Floats, Keys

# A column's unexplained square; its product with the target's residuals; the square below which
# it only repeats those taken; and from there on a row of the factor for each step.
LEFT, ALONG, FLOOR, FACTORS = range(4)


@kernel
def add_multiple(target: Floats, factor: float, source: Floats) -> None:
    for at in range(len(target)):
        lanes.store(target, at, lanes.load(target, at, 0) + factor * lanes.load(source, at, 0))


@kernel
def offer(state: Floats, column: int, square: float) -> None:
    state[LEFT, column], state[FLOOR, column] = square, square * 2.0**-40 + 2.0**-200


@kernel
def best_column(state: Floats, least: float, margin: float) -> int:
    """The one that explains most, or 0. A later one must beat an earlier by the margin."""
    best = 0
    for column in range(1, state.shape[1]):
        left, along = state[LEFT, column], state[ALONG, column]
        if left > state[FLOOR, column] and along * along > least * left:
            best, least = column, along * along / left * margin
    return best


@kernel(inline=False)
def take_column(state: Floats, step: int, pivot: int) -> None:
    """The step's row must hold the pivot's products with the columns."""
    row = state[FACTORS + step]
    least = row[pivot] * 2.0**-44 + 2.0**-600
    for earlier in range(FACTORS, FACTORS + step):
        add_multiple(row, -state[earlier, pivot], state[earlier])
    row[pivot] = max(row[pivot], least)
    scale = 1 / math.sqrt(row[pivot])
    for column in range(len(row)):
        row[column] *= scale
        state[LEFT, column] -= row[column] * row[column]
    add_multiple(state[ALONG], -row[0], row)
    state[LEFT, pivot] = 0.0


@kernel
def fill_weights(state: Floats, order: Keys, weights: Floats) -> None:
    """For each column its coefficient in the regression on the first few that were taken."""
    weights[:] = 0.0
    for step in range(len(order) - 1, -1, -1):
        rest = state[FACTORS + step, 0]
        for later in order[step + 1 :]:
            rest -= state[FACTORS + step, later] * weights[later]
        weights[order[step]] = rest / state[FACTORS + step, order[step]]


@kernel(inline=False)
def select(moments: Floats, first: int, state: Floats, order: Keys, savings: Floats) -> int:
    """From the lower triangle of flat moments, the most useful columns and the bits that each
    saves on a value. Gives their number. Unless it is 0, column `first` is taken first."""
    width = state.shape[1]
    for column in range(width):
        offer(state, column, moments[column * width + column])
        state[ALONG, column] = moments[column * width]
    floor = moments[0] * 2.0**-36 + 2.0**-200
    for step in range(len(order)):
        best, before = first if first and not step else best_column(state, 0.0, 1.0), state[LEFT, 0]
        if not best or before < floor:
            return step
        for column in range(width):
            state[FACTORS + step, column] = moments[max(column, best) * width + min(column, best)]
        take_column(state, step, best)
        order[step], savings[step] = best, 0.5 * exact.log2(before / max(state[LEFT, 0], floor / 2))
    return len(order)


def new_state(width: int, steps: int) -> Floats:
    return np.zeros((FACTORS + steps, width))
