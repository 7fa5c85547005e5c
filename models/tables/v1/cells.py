"""A column as compiled code holds it: a row of integer cells, in a table of its block's columns.

Its lists are its *parts*. Each lies in the coder's workspace, or in an array that Python gave.
"""

import ctypes
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mixcode import kernel
from mixcode.entropy.rans.workspace import address_of, view
from mixcode.models.fast_arrays.v1.syntax import require as require

Keys = NDArray[np.int64]
Codes = NDArray[np.int32]
Cells = NDArray[np.int64]

MAX_PARENTS, MAX_TERMS = 16, 4

COUNT, WIDTH, ROWS, VALID, START, STOP = range(6)  # a `Wanted`, and its message's words
IS_PARENT, NULLS, TURN, WAITING, MARK = range(6, 11)  # how far the column has come
FLAGS, ABSENT, KIND, ORIGIN, STEP, SCALE, DIGITS, METHOD, PARENT = range(11, 20)  # as sent
SIZE, TOTAL, TABLES, FIT_FIELDS, PARENT_COUNT, FIT = range(20, 26)
PARENTS = FIT + 1 + 4 * MAX_TERMS  # their rows in the table
_PARTS = PARENTS + MAX_PARENTS
# A part is its address, and then these. From VALUES on, the stream says in which way it goes.
LENGTH, BYTES, WAY = range(1, 4)
RANKS, LISTS, STOPS, PLACES, PATTERN, LENGTHS, VALUES, ENTRIES, CODES, MISSES, CELLS = range(
    _PARTS, _PARTS + 44, 4
)
DICTIONARY, MISSING, FITTED, SUBTRACTS, SUMMED, AS_FLOATS = (1 << at for at in range(6))  # flags


@kernel
def keys_in(cells: Cells, part: int) -> Keys:
    return view(cells[part], np.int64, cells[part + LENGTH])  # type: ignore[no-any-return]


@kernel
def codes_in(cells: Cells, part: int) -> Codes:
    return view(cells[part], np.int32, cells[part + LENGTH])  # type: ignore[no-any-return]


@kernel
def expect(cells: Cells, part: int, length: int, width: int) -> int:
    cells[part + LENGTH], cells[part + BYTES] = length, width
    return part


@kernel
def allot(coder: Any, cells: Cells, part: int, length: int, width: int) -> None:
    cells[expect(cells, part, length, width)] = coder.take(length * width)


@kernel
def parent_of(cells: Cells, number: int) -> int:
    require(0 <= number < cells[PARENT_COUNT])
    return int(cells[PARENTS + number])


def set_parents(cells: Cells, rows: Sequence[int]) -> None:
    if rows:
        cells[PARENT_COUNT], cells[PARENTS : PARENTS + len(rows)] = len(rows), rows


class Block:
    """The table, and the arrays that its cells point to."""

    def __init__(self, columns: int) -> None:
        self.table = np.zeros((columns, CELLS), np.int64)
        self._given: dict[int, Any] = {}

    def give(self, number: int, part: int, array: Any) -> None:
        array = np.ascontiguousarray(array)
        self._given[address := address_of(array.view(np.uint8))] = array
        self.table[number, part : part + WAY] = address, len(array), array.itemsize

    def part(self, number: int, part: int) -> Any:
        """None if it is absent. One in the workspace is copied, as that memory is soon freed."""
        address, length, width = self.table[number, part : part + WAY].tolist()
        if not address or address in self._given:
            return self._given.get(address)
        array = np.empty(length, f"i{width}")
        ctypes.memmove(address_of(array.view(np.uint8)), address, array.nbytes)
        return array
