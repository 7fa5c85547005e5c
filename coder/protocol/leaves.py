"""A flat column of a table, as a table's model takes and gives it."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mixcode import lanes
from mixcode.compiler.marks import kernel

RUN = 32  # bytes of a string that are copied at once, and so the room to leave after the last
_SPARE = np.zeros(RUN, np.uint8)


class Strings(NamedTuple):
    offsets: NDArray[np.int64]  # from 0, and one more than there are strings
    data: NDArray[np.uint8]


class Leaf(NamedTuple):
    """A row's code is 0 for null, or else the number of its value, from 1.

    Values may repeat, and there are no codes if each row has the next value. But a writer gives
    distinct strings, in the order in which they first appear.
    """

    values: np.ndarray | Strings  # int64, float32 or float64
    codes: NDArray[np.int32] | None


class Wanted(NamedTuple):
    """A leaf to read, and the addresses to read it to. They are 0 if it is only a parent."""

    count: int  # type: ignore[assignment]
    width: int  # of a number, or 0 if there is no room for any
    rows: int
    valid: int  # a bit for each row, in whole words of 32
    message: bytes
    parents: Sequence[int]  # their places among the wanted, which come before


@kernel
def number_rows(present: NDArray[np.int32]) -> int:
    """Turn ones into the codes of rows that each have the next value. Gives how many there are."""
    count = 0
    for row in range(len(present)):
        count += present[row]
        present[row] *= count
    return count


def by_rows(values: Any, codes: NDArray[np.int32] | None) -> Any:
    """Each row's value, and 0 for null."""
    if codes is None:
        return values
    gather(values, codes, rows := np.empty(len(codes), values.dtype))
    return rows


@kernel
def gather(values: np.ndarray, codes: NDArray[np.int32], rows: np.ndarray) -> None:
    for row in range(len(codes)):
        rows[row] = lanes.load(values, codes[row] - 1, 0) if codes[row] else 0


@kernel
def size_of(offsets: NDArray[np.int64], codes: NDArray[np.int32]) -> int:
    size = 0
    for code in codes:
        size += lanes.load(offsets, code, 0) - lanes.load(offsets, max(code - 1, 0), 0)
    return size


def gather_strings(strings: Strings, codes: Any, size: int, allocate: Any = np.empty) -> Strings:
    """Each row's string, and an empty one for null. Their `size` must be right, and fit 31 bits."""
    stops, joined = allocate(len(codes) + 1, np.int32), allocate(size + RUN, np.uint8)
    _copy_strings(strings.offsets, np.concatenate([strings.data, _SPARE]), codes, stops, joined)
    return Strings(stops, joined[:size])


@kernel
def _copy_strings(offsets: Any, data: Any, codes: Any, stops: Any, joined: Any) -> None:
    stop = stops[0] = 0
    for row, code in enumerate(codes):
        first, last = lanes.load(offsets, max(code - 1, 0), 0), lanes.load(offsets, code, 0)
        lanes.store(joined, stop, lanes.load(data, first, RUN))
        while lanes.rarely(last - first > RUN):
            first, stop = first + RUN, stop + RUN
            lanes.store(joined, stop, lanes.load(data, first, RUN))
        stops[row + 1] = stop = stop + last - first
