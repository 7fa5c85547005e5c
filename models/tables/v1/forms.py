"""How a column's values are made from integer keys."""

from typing import Any, NamedTuple

import numpy as np

from mixcode import kernel, lanes
from mixcode.entropy.rans.workspace import view
from mixcode.models.tables.v1 import cells as at
from mixcode.models.tables.v1 import floats
from mixcode.models.tables.v1.cells import Block, Cells, Codes, Keys
from mixcode.models.tables.v1.numerals import fill_template, print_numerals
from mixcode.plugin import Strings

INTEGERS, STRINGS, FLOAT64, FLOAT32, TEMPLATE, NUMERALS = range(6)
LONGEST_PATTERN = 64


class Form(NamedTuple):
    kind: int = INTEGERS
    origin: int = 0
    step: int = 1
    scale: int = floats.BITS
    digits: int = 0  # places or significant ones for floats, or else the pattern's length
    pattern: Keys | None = None


@kernel
def check_form(cells: Cells) -> None:
    kind, scale, digits = cells[at.KIND], cells[at.SCALE], cells[at.DIGITS]
    significant = scale == floats.DIGITS
    least, most = int(significant), floats.MAX_DIGITS if significant else floats.MAX_PLACES
    at.require(INTEGERS <= kind <= NUMERALS and floats.BITS <= scale <= floats.DIGITS)
    at.require(least <= digits <= most if kind < TEMPLATE else 0 < digits <= LONGEST_PATTERN)


@kernel
def float_width(cells: Cells) -> int:
    return 8 if cells[at.KIND] == FLOAT64 else 4 * int(cells[at.KIND] == FLOAT32)


def printed(block: Block, number: int) -> Strings:
    """The values of a template or of numerals."""
    kind, origin, step = block.table[number, at.KIND : at.SCALE].tolist()
    keys, pattern = block.part(number, at.VALUES) * step + origin, block.part(number, at.PATTERN)
    if kind == TEMPLATE:
        return fill_template(keys, pattern)
    return print_numerals(keys, block.part(number, at.MISSES), pattern)


@kernel(inline=False)
def fill_rows(coder: Any, cells: Cells) -> None:
    """Put each row's number, or 0 for null, where the reader wants it."""
    keys, codes = at.keys_in(cells, at.VALUES), at.codes_in(cells, at.CODES)
    count, width, rows, mark = cells[at.COUNT], cells[at.WIDTH], cells[at.ROWS], coder.newest
    direct = width == 8 and not len(codes)
    first = rows if direct else coder.take(8 * len(keys) + 8) + 8
    values, origin, step = view(first, np.int64, len(keys)), cells[at.ORIGIN], cells[at.STEP]
    for index in range(len(keys)):
        values[index] = (keys[index] if step == 1 else keys[index] * step) + origin
    if float_width(cells):
        misses, narrow = at.keys_in(cells, at.MISSES), cells[at.KIND] == FLOAT32
        floats.to_bits(values, misses, cells[at.SCALE], cells[at.DIGITS], narrow)
    if not direct:
        values = view(first - 8, np.int64, len(keys) + 1)
        values[0] = 0
        if width == 8:
            _spread(values, codes, view(rows, np.int64, count))
        elif width == 4:
            _spread(values, codes, view(rows, np.int32, count))
        elif width == 2:
            _spread(values, codes, view(rows, np.int16, count))
        else:
            _spread(values, codes, view(rows, np.int8, count))
    coder.release(mark)


@kernel
def _spread(values: Keys, codes: Codes, rows: Any) -> None:
    for row in range(len(rows)):
        rows[row] = lanes.load(values, codes[row] if len(codes) else row + 1, 0)
