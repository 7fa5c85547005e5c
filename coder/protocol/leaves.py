"""A flat column of a table, as a table's model takes and gives it."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray


class Strings(NamedTuple):
    offsets: NDArray[np.int64]  # from 0, and one more than there are strings
    data: NDArray[np.uint8]


class Leaf(NamedTuple):
    """A row's code is 0 for null, or else the number of its value, from 1.

    A writer gives distinct values, in the order in which they first appear. A reader may get them
    in any order and with repeats, and gets no codes if each row has the next value.
    """

    values: NDArray[Any] | Strings  # int64, float32 or float64
    codes: NDArray[np.int32] | None
