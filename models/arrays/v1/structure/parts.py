"""Cuts an array into parts that are modelled apart, which bounds the working memory."""

import math
from collections.abc import Iterator

import numpy as np

from mixcode.models.arrays.v1.types import Array, DType

MAX_VALUES = 3 << 19  # format, not tuning: the reader cuts at the same places, and is not told


def values_in(dtype: DType) -> int:
    """How many values an element counts as."""
    if dtype.kind in "SUV":
        return dtype.itemsize if dtype.names is None else (dtype.itemsize + 1) // 2
    return 1


def parts(array: Array) -> Iterator[Array]:
    """Views of whole rows, as equal as can be, each of at most MAX_VALUES or one element."""
    count = array.size * values_in(array.dtype)
    rows = MAX_VALUES // (count // len(array))
    if count <= MAX_VALUES:
        yield array
    elif rows or array.ndim == 1:
        yield from np.array_split(array, math.ceil(len(array) / max(rows, 1)))
    else:
        for row in array:
            yield from parts(row)
