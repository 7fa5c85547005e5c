"""What is known around a block, in planes of 64 cells from which the regressions' features are
picked. A place in a block is 8 × row + column."""

from typing import Any

import numpy as np

from mixcode import Constant, lanes, native
from mixcode.models.bytes.v1.basics import LANES, at

_F, _ALL = np.float32, Constant(64)
_ROWS, _COLUMNS = np.divmod(np.arange(64), 8)
_ZIGZAG = np.lexsort((np.where((_ROWS + _COLUMNS) % 2, _ROWS, _COLUMNS), _ROWS + _COLUMNS))
INDEX = np.argsort(_ZIGZAG)
_IS_INTERIOR = (_ROWS * _COLUMNS > 0).astype(_F)
_IS_INNER_INDEX = _IS_INTERIOR[_ZIGZAG].astype(np.int16)
_RINGS = np.maximum(_ROWS, _COLUMNS)[_ZIGZAG].astype(np.int16)
INTERIOR, EDGES = _ZIGZAG[_IS_INNER_INDEX > 0], np.outer(range(7, 0, -1), [1, 8]).ravel()

# Rounded, so that every C library gives the same.
_BASIS = np.cos(np.outer(range(8), range(1, 16, 2)) * np.pi / 16) * np.sqrt([[1]] + [[2]] * 7)
_BASIS = np.round(4096 * _BASIS).astype(np.int64)
# What each frequency adds to a block's sums: its first value and slope, and its last.
_BORDERS = _BASIS[:, [0, 1, 7, 7]] - _BASIS[:, [0, 0, 0, 6]] * [0, 1, 0, 1]
_BORDERS = _BORDERS.astype(_F).ravel() / 4096
# And to each frequency of a block of half the size, from the first and from the second half.
_HALVES = (_BASIS[:, ::2] + _BASIS[:, 1::2]) @ _BASIS.reshape(8, 2, 4).transpose(1, 2, 0)
_HALVES = np.concatenate([_HALVES / 2**28, np.eye(8)[None]]).astype(_F).ravel()

UP, BACK, _UP_BACK, _UP_ON, EARLIER, _EARLIEST, NEIGHBOURS = range(7)  # blocks
# Sizes of errors: own, and the neighbours'. Sums by column and then by row. The errors themselves.
(_OWN, _UP, _BACK, _CORNERS, _BLURRED, _EARLIER, _NEAR, EXTRA, FORETOLD, _ONES, _ZEROS, SHARES,
 CUSTOM, _SUMS, SUMS_ABOVE, SUMS_LEFT, _LUMA, _ERRORS) = range(128, 19 * 128, 128)  # fmt: skip
_SIZE_CELLS = np.array(
    [_OWN + step for step in (-1, -8, 1, 8, -7, 7, -2, -16)]
    + [_UP, _BACK, _CORNERS, _BLURRED, _EARLIER, EXTRA, FORETOLD, _ONES]
)


def _mean_cells(place: int) -> list[int]:
    """An edge has all the sums along its one border, and the interior those nearest to both."""
    row, column = divmod(place, 8)
    down = [sums + 4 * column + kind for sums in (_SUMS, SUMS_ABOVE) for kind in range(4)]
    across = [sums + 32 + 4 * row + kind for sums in (_SUMS, SUMS_LEFT) for kind in range(4)]
    both = down[:2] + down[6:] + across[:2] + across[6:]
    errors = [_ERRORS + 64 * block + place for block in range(NEIGHBOURS)]
    return [*(both if row and column else across if row else down), *errors, _LUMA + place, _ZEROS]


_MEAN_CELLS = np.array([_mean_cells(place) for place in range(64)]).ravel()


@native(boundscheck=False)
class Neighbourhood:
    def __init__(self) -> None:
        self.cells = lanes.aligned(_ERRORS + 64 * NEIGHBOURS, _F)
        self.cells[_ONES : _ONES + 64] = 1
        self.steps, self.inverses = np.ones((2, 64), _F)  # of the quantiser
        self.coefficients = np.zeros(1, np.int16)
        self.errors = np.zeros(1, np.int16)  # by place; the last block stands for absent ones
        self.sums = np.zeros(1, _F)  # of each column's last block
        self.block, self.blocks = 0, np.zeros(NEIGHBOURS, np.int64)
        self.halved = 0  # for chroma of half the width: the luma's rows for each of its own
        self.luma = 0  # the first block of those rows

    def cell(self, cell: int) -> Any:
        return lanes.load(self.cells, cell, 0)

    def put(self, cell: int, value: Any) -> None:
        lanes.store(self.cells, cell, value)

    def _plane(self, plane: int) -> lanes.Lanes:
        return lanes.load(self.cells, plane, _ALL)

    def move_to(self, first: int, column: int, top: bool, earlier: int, earliest: int) -> None:
        """To a block of the row that begins with `first`."""
        columns, absent, blocks = len(self.sums) // 64, len(self.errors) // 64 - 1, self.blocks
        self.block = first + column
        blocks[UP] = absent if top else self.block - columns
        blocks[BACK] = self.block - 1 if column else absent
        blocks[_UP_BACK] = absent if top or column == 0 else blocks[UP] - 1
        blocks[_UP_ON] = absent if top or column + 1 == columns else blocks[UP] + 1
        blocks[EARLIER], blocks[_EARLIEST] = earlier, earliest
        self.put(SUMS_LEFT, self._plane(_SUMS if column else _ZEROS))
        self.put(SUMS_ABOVE, lanes.load(self.sums, 64 * column, _ALL))
        self.put(_SUMS, self._plane(_ZEROS))
        self.put(_OWN, self._plane(_ZEROS))
        self.put(_LUMA, self._plane(_ZEROS))
        self._look_around()
        if self.halved:
            self._shrink_luma(self.luma + 2 * column, 2 * columns, earliest == absent)

    def _shrink_luma(self, first: int, columns: int, is_nearest: bool) -> None:
        for part in range(2 * min(self.halved, 2)):
            self._add_luma(first + (part >> 1) * columns + (part & 1), part)
        if is_nearest:
            self.put(_EARLIER, lanes.absolute(self._plane(_LUMA)))
        self.put(_LUMA, self._plane(_LUMA) * lanes.load(self.steps, 0, _ALL))

    def _add_luma(self, block: int, part: int) -> None:
        """Its share of the luma at the chroma's resolution."""
        down, across = 64 * (part >> 1 if self.halved > 1 else 2), 64 * (part & 1)
        for row in range(8 if self.halved == 1 else 6):
            line = lanes.splat(_F(0), 8)
            for column in range(6):
                value = _F(at(self.coefficients, 64 * block + at(INDEX, 8 * row + column)))
                line += lanes.load(_HALVES, across + 8 * column, 8) * value
            for target in range(8):
                share = lanes.load(_HALVES, down + 8 * row + target, 0)
                cell = _LUMA + 8 * target
                self.put(cell, lanes.load(self.cells, cell, 8) + line * share)

    def leave(self, column: int) -> None:
        lanes.store(self.sums, 64 * column, self._plane(_SUMS))

    def _sizes(self, block: int) -> lanes.Lanes:
        errors = lanes.convert(lanes.load(self.errors, 64 * at(self.blocks, block), _ALL), _F)
        self.put(_ERRORS + 64 * block, errors * lanes.load(self.steps, 0, _ALL))
        return lanes.absolute(errors)

    def _look_around(self) -> None:
        self._sizes(_EARLIEST)
        self.put(_EARLIER, self._sizes(EARLIER))
        self.put(_UP, self._sizes(UP))
        self.put(_BACK, self._sizes(BACK))
        self.put(_CORNERS, self._sizes(_UP_BACK) + self._sizes(_UP_ON))
        self.put(_NEAR, self._plane(_UP) + self._plane(_BACK) + self._plane(_CORNERS) * 0.5)
        blurred = self._plane(_NEAR - 1) + self._plane(_NEAR + 1) + self._plane(_NEAR - 8)
        self.put(_BLURRED, (blurred + self._plane(_NEAR + 8)) * 0.25)

    def share_out(self) -> Any:
        """Put how likely each place of the interior is to be nonzero, and give the total."""
        near = self._plane(_NEAR) + self._plane(_BLURRED)
        shares = (near / (near + 2.8) + 0.03) * lanes.load(_IS_INTERIOR, 0, _ALL)
        self.put(SHARES, shares)
        return lanes.total(shares)

    def value(self, place: int) -> int:
        """This and the next two are only for a writer to know."""
        return int(at(self.coefficients, 64 * self.block + at(INDEX, place)))

    def count(self) -> int:
        own = lanes.load(self.coefficients, 64 * self.block, _ALL)
        return int(lanes.count_true(own * lanes.load(_IS_INNER_INDEX, 0, _ALL) != 0))

    def reach(self) -> int:
        own = lanes.load(self.coefficients, 64 * self.block, _ALL)
        return int(lanes.largest(lanes.select(own != 0, lanes.load(_RINGS, 0, _ALL), 0)))

    def keep(self, place: int, value: int, error: int) -> None:
        lanes.store(self.coefficients, 64 * self.block + at(INDEX, place), value)
        lanes.store(self.errors, 64 * self.block + place, error)
        self.put(_OWN + place, abs(error))
        amount = _F(value) * lanes.load(self.steps, place, 0)
        self._add(_SUMS + 4 * (place & 7), place >> 3, amount)
        self._add(_SUMS + 32 + 4 * (place >> 3), place & 7, amount)

    def _add(self, cell: int, frequency: int, amount: Any) -> None:
        added = lanes.load(_BORDERS, 4 * frequency, 4) * amount
        self.put(cell, lanes.load(self.cells, cell, 4) + added)

    def size_features(self, place: int) -> lanes.Lanes:
        return lanes.gather_around(self.cells, place, _SIZE_CELLS, 0, LANES)

    def mean_features(self, place: int) -> lanes.Lanes:
        features = lanes.gather_around(self.cells, 0, _MEAN_CELLS, place * LANES, LANES)
        return features * lanes.load(self.inverses, place, 0)

    def custom(self) -> lanes.Lanes:
        """The features that were put there one by one, which are then cleared."""
        features = lanes.load(self.cells, CUSTOM, LANES)
        self.put(CUSTOM, lanes.splat(_F(0), LANES))
        return features

    def _doubt(self, step: int) -> Any:
        nearer = self.cell(_OWN + step) + self.cell(_OWN + 2 * step)
        return nearer + self.cell(_OWN + 3 * step) + _F(1)

    def prepare_dc(self, top: bool, first: bool) -> tuple[Any, Any]:
        """DC by continuity, and how far the two sides disagree. Each counts for more where it
        foretold its edge well. The features are left as custom ones."""
        down = self.cell(SUMS_ABOVE + 2) - self.cell(_SUMS)
        across = self.cell(SUMS_LEFT + 34) - self.cell(_SUMS + 32)
        share = _F(0 if top else 1 if first else self._doubt(8) / (self._doubt(1) + self._doubt(8)))
        apart, inverse = _F(0 if top or first else down - across), lanes.load(self.inverses, 0, 0)
        self.put(CUSTOM, self.cell(SUMS_ABOVE + 3) * share)
        self.put(CUSTOM + 1, self.cell(_SUMS + 1) * share)
        self.put(CUSTOM + 2, self.cell(SUMS_LEFT + 35) * (_F(1) - share))
        self.put(CUSTOM + 3, self.cell(_SUMS + 33) * (_F(1) - share))
        self.put(CUSTOM + 4, apart)
        self.put(CUSTOM + 5, apart * (share - _F(0.5)))
        self.put(CUSTOM + 6, self.cell(_SUMS + 36))
        self.put(CUSTOM + 7, self.cell(_SUMS + 4))
        for block in range(NEIGHBOURS):
            self.put(CUSTOM + 8 + block, self.cell(_ERRORS + 64 * block))
        self.put(CUSTOM, lanes.load(self.cells, CUSTOM, LANES) * inverse)
        base = (across + (down - across) * share) * inverse
        return min(max(base, _F(-16000)), _F(16000)), abs(apart) * inverse
