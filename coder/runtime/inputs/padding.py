"""The bytes of an element that belong to no value. They hold whatever was in memory: in
`people[["age"]]`, all the other fields."""

import math

import numpy as np
from numpy.typing import NDArray

_X87_BYTES, _X87_FRACTION_BITS = 10, 63


def zero_padding(array: np.ndarray, in_floats: bool = True) -> np.ndarray:
    """The array itself if its dtype has no padding, or else a copy with zeros there. `in_floats`
    counts the unused bytes of x86's long double too."""
    dtype = array.dtype
    if (dtype.names is None and dtype.char not in "gG") or dtype.hasobject or not array.size:
        return array
    if (used := used_bytes(dtype, in_floats)).all():
        return array
    raw = np.asarray(array).view(f"V{dtype.itemsize}").copy()
    raw.reshape(-1, 1).view(np.uint8)[...] *= used
    return raw.view(dtype)


def used_bytes(dtype: np.dtype, in_floats: bool) -> NDArray[np.bool_]:
    if dtype.subdtype:
        return np.tile(used_bytes(dtype.base, in_floats), math.prod(dtype.shape))
    if in_floats and dtype.char in "gG" and np.finfo(np.longdouble).nmant == _X87_FRACTION_BITS:
        size = np.dtype(np.longdouble).itemsize
        used = np.arange(dtype.itemsize) % size < _X87_BYTES
        return used if dtype.isnative else used[::-1]
    if dtype.fields is None or dtype.kind != "V":
        return np.ones(dtype.itemsize, bool)
    used = np.zeros(dtype.itemsize, bool)
    for member, offset, *_ in dtype.fields.values():
        used[offset : offset + member.itemsize] |= used_bytes(member, in_floats)
    return used
