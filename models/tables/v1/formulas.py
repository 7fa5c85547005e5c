"""Version 2: doubles that were worked out from short numbers, or have been float32 on their way."""

from typing import Any, NamedTuple

import numpy as np

from mixcode import kernel
from mixcode.exact import log
from mixcode.models.arrays.v1.structure.grids import Grid
from mixcode.models.tables.v1 import cells as at
from mixcode.models.tables.v1 import floats, forms
from mixcode.models.tables.v1.cells import Block, Keys, require
from mixcode.models.tables.v1.floats import BITS, DIGITS, key_of, place_of, point_of
from mixcode.models.tables.v1.lists import ListCoder

SAME, LOGARITHM, SQUARE, SINGLES = range(4)  # under the last, a key is a place among all float32


class Formula(NamedTuple):
    function: int = SAME  # of a key's point on the grid
    narrow: int = 0  # whether its argument and its result are rounded to float32
    scale: int = BITS  # and how the result was then printed
    digits: int = 0
    grid: Grid = Grid()

    def places(self, keys: Keys) -> Keys:
        """Of the keys' values, among all doubles."""
        if self.function == SINGLES:
            points = floats.floats_of(keys, BITS, 0, 4).astype(np.float64)
        else:
            points = self.grid.points(keys, np.dtype(np.float64))
        _work_out(points, *self[:4], places := np.empty_like(keys))
        return places


@kernel
def _work_out(points: Any, function: int, narrow: int, scale: int, digits: int, out: Keys) -> None:
    for index, point in enumerate(points):
        value = np.float64(np.float32(point)) if narrow else point
        value = log(value) if function == LOGARITHM else value
        value = value * value if function == SQUARE else value
        value = np.float64(np.float32(value)) if narrow else value
        if scale != BITS:
            value = point_of(key_of(value, scale, digits), scale, digits)
        out[index] = place_of(value, False) if value == value else 0  # a NaN's bits vary by CPU


def code_formula(lists: ListCoder, block: Block, number: int, given: Formula | None) -> Keys:
    """And the misses from its values. A reader gets the misses from its keys instead, since the
    walk takes those for places."""
    cells, given = block.table[number], given or Formula()
    function, narrow, scale, digits = lists.numbers(*given[:4])
    require(SAME <= function <= SINGLES and narrow in (0, 1) and cells[at.KIND] == forms.FLOAT64)
    require(BITS <= scale <= DIGITS and forms.is_scale(scale, digits))
    formula = Formula(function, narrow, scale, digits, given.grid.code(lists.channel))
    misses = lists.listed(block.part(number, at.MISSES), cells.item(at.MISSES + at.LENGTH))
    if lists.channel.reading:
        keys = block.part(number, at.VALUES) * cells[at.STEP] + cells[at.ORIGIN]
        with np.errstate(all="ignore"):
            misses += formula.places(keys) - keys
    return misses
