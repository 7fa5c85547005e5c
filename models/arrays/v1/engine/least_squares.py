"""The expected value: weighted least squares on earlier neighbours, refitted as it goes."""

import numpy as np

from mixcode import kernel, lanes, native
from mixcode.lanes import Lanes
from mixcode.models.arrays.v1.types import Floats

GROUP = 8  # lanes that are handled together
WIDEST = 32  # lanes in a row: the target, the anchor and up to 30 taps
FIRST_TAP = 2
BASE = -1  # the offset of the value that the others are measured from
BATCH = 16  # rows whose products are added at once
BORDERS = 8  # border classes, by which of three neighbours are missing; each has its own fit
SQUARE = WIDEST * WIDEST
RIDGE = 4.0  # a prior that weights are about ±1/2, as rows are in units of their residual
ROUNDING = 1.0 + 2.0**-44  # keeps pivots positive when taps are collinear


@kernel
def add_products(
    moments: Floats,
    first: int,
    size: int,
    rows: Floats,
    row_weights: Floats,
    batch: int,
    width: int,
    keep: float,
) -> None:
    """Scale the lower triangle at `first` by `keep`, and add a batch's weighted outer products.
    `size` is the stride of the matrix and of the rows; the batch starts at row `batch`."""
    for line in range(0, width, 4):
        for column in range(0, line + 1, GROUP):
            at = first + line * size + column
            a = lanes.load(moments, at, GROUP) * keep
            b = lanes.load(moments, at + size, GROUP) * keep
            c = lanes.load(moments, at + 2 * size, GROUP) * keep
            d = lanes.load(moments, at + 3 * size, GROUP) * keep
            for step in range(BATCH):
                row = (batch + step) * size
                weight = lanes.load(row_weights, batch + step, 0)
                across = lanes.load(rows, row + column, GROUP) * weight
                a += across * lanes.load(rows, row + line, 0)
                b += across * lanes.load(rows, row + line + 1, 0)
                c += across * lanes.load(rows, row + line + 2, 0)
                d += across * lanes.load(rows, row + line + 3, 0)
            lanes.store(moments, at, a)
            lanes.store(moments, at + size, b)
            lanes.store(moments, at + 2 * size, c)
            lanes.store(moments, at + 3 * size, d)


@kernel(inline=False)
def solve(work: Floats, width: int, weights: Floats, first: int) -> None:
    """Regress lane 0 on the others, given the lower triangle of their moments, which is lost."""
    for pivot in range(width - 1, 0, -1):
        row = pivot * WIDEST
        inverse = 1.0 / lanes.maximum(lanes.load(work, row + pivot, 0), RIDGE)
        for column in range(0, pivot, GROUP):
            scaled = lanes.load(work, row + column, GROUP) * inverse
            for line in range(pivot - 1, column - 1, -1):
                at = line * WIDEST + column
                share = scaled * lanes.load(work, row + line, 0)
                lanes.store(work, at, lanes.load(work, at, GROUP) - share)
        lanes.store(work, row + pivot, inverse)
    numbers = lanes.ramp(np.int64, WIDEST)
    found = lanes.select(numbers == 0, lanes.splat(-1.0, WIDEST), 0.0)
    for pivot in range(1, width):
        row = pivot * WIDEST
        known = lanes.select(numbers < pivot, lanes.load(work, row, WIDEST) * found, 0.0)
        weight = -lanes.total(known) * lanes.load(work, row + pivot, 0)
        found = lanes.select(numbers == pivot, weight, found)
    lanes.store(weights, first, lanes.select(numbers == 0, 0.0, found))


@native(boundscheck=False)
class LeastSquares:
    """Predicts a value's distance from the one before it, from other distances.

    The anchor is a usual value, which stands in for an intercept. A row's weight falls by a factor
    e in 2**memory rows.
    """

    def __init__(self, taps: list[int], anchor: float, memory: int) -> None:
        self.width = -(-(FIRST_TAP + len(taps)) // GROUP) * GROUP
        self.offsets = np.full(WIDEST, BASE)
        self.offsets[FIRST_TAP : FIRST_TAP + len(taps)] = taps
        self.anchor = anchor
        self.keep = 1.0 - BATCH / 2.0**memory
        self.longest_wait = 2**memory // 8 // BATCH
        self.rows = lanes.aligned(BORDERS * BATCH * WIDEST, np.float64)
        self.row_weights = lanes.aligned(BORDERS * BATCH, np.float64)
        self.moments = lanes.aligned(BORDERS * SQUARE, np.float64)
        self.work = lanes.aligned(SQUARE, np.float64)
        self.weights = lanes.aligned(BORDERS * WIDEST, np.float64)
        self.seen = np.zeros(BORDERS, np.int64)
        self.due = np.zeros(BORDERS, np.int64)
        self.border = self.row = 0
        self.level = 0.0

    def predict(self, values: Floats, at: int, border: int) -> tuple[float, Lanes]:
        """The prediction, and the base and first few distances, which say how rough it is here."""
        self.border, self.row = border, border * BATCH + (self.seen[border] & (BATCH - 1))
        self.level = lanes.load(values, at + BASE, 0)
        first = lanes.gather_around(values, at, self.offsets, 0, GROUP)
        first = lanes.with_lane(lanes.with_lane(first, 0, 0.0), 1, self.anchor) - self.level
        terms = self.weigh(first, 0)
        for group in range(GROUP, self.width, GROUP):
            taps = lanes.gather_around(values, at, self.offsets, group, GROUP)
            terms += self.weigh(taps - self.level, group)
        return self.level + lanes.total(terms), first

    def weigh(self, distances: Lanes, group: int) -> Lanes:
        lanes.store(self.rows, self.row * WIDEST + group, distances)
        return distances * lanes.load(self.weights, self.border * WIDEST + group, GROUP)

    def update(self, value: float, row_weight: float) -> None:
        """Learn the value just predicted; `row_weight` is one over its likely squared residual."""
        border = self.border
        lanes.store(self.rows, self.row * WIDEST, value - self.level)
        lanes.store(self.row_weights, self.row, row_weight)
        self.seen[border] += 1
        if self.seen[border] & (BATCH - 1) == 0:
            first, batch = border * SQUARE, border * BATCH
            rows, weights = self.rows, self.row_weights
            add_products(self.moments, first, WIDEST, rows, weights, batch, self.width, self.keep)
            if self.seen[border] >= self.due[border]:
                self.refit(border)

    def refit(self, border: int) -> None:
        wait = min(self.seen[border] // (8 * BATCH), self.longest_wait)
        self.due[border] = self.seen[border] + BATCH * wait
        for line in range(self.width):
            at = line * WIDEST
            lanes.store(self.work, at, lanes.load(self.moments, border * SQUARE + at, WIDEST))
            self.work[at + line] = self.work[at + line] * ROUNDING + RIDGE
        solve(self.work, self.width, self.weights, border * WIDEST)
