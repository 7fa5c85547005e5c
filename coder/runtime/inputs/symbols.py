"""Users' symbols as arrays of the type that a model takes."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from bitarray import bitarray

from mixcode.errors import ArgumentTypeError
from mixcode.runtime.inputs.conversion import exact_array

Array = np.ndarray
# Symbols in one compiled call: a few arrays of them fit the cache, and Ctrl-C is heard soon.
PIECE = 1 << 15


def as_symbols(symbols: Any, keep_mask: bool = False) -> Array:
    """A `bitarray` is its bits and `bytes` its bytes; the rest is as NumPy reads it, if that
    changes no value."""
    if isinstance(symbols, bitarray):
        return np.frombuffer(symbols.unpack(), np.uint8)
    if isinstance(symbols, bytes):
        return np.frombuffer(symbols, np.uint8)
    if isinstance(symbols, str):
        raise ArgumentTypeError("symbols must be numbers, not text; encode the text to bytes first")
    if type(symbols) is np.ndarray:
        return symbols
    return exact_array(list(symbols) if isinstance(symbols, Iterator) else symbols, keep_mask)


def pieces(count: int, size: int = PIECE) -> Iterator[slice]:
    return (slice(start, min(start + size, count)) for start in range(0, count, size))


def flat_piece(array: Array, shape: tuple[int, ...], piece: slice) -> Array:
    """A run of the array's elements, once it is broadcast to `shape` and flattened."""
    if array.size == 1:
        return array.reshape(1).repeat(piece.stop - piece.start)
    if array.shape == shape and (array.ndim == 1 or array.flags.c_contiguous):
        return array.reshape(-1)[piece]
    within = array.reshape(array.shape[-len(shape) :])  # further axes have the length 1
    return flat(np.broadcast_to(within, shape))[piece]


def flat(array: Array) -> "np.flatiter[Any]":
    """`array.flat`, which alone takes only 32 of an array's 64 possible axes."""
    return array.squeeze().flat


def position(index: int, shape: tuple[int, ...]) -> str:
    return str(tuple(map(int, np.unravel_index(index, shape))) if len(shape) > 1 else index)


def convert(values: Array, dtype: np.dtype) -> tuple[Array, int | None]:
    """A flat array in another dtype, and the index of the first value which that changed."""
    if (first := _first_unusable(values, dtype)) is not None:
        return values, first
    if values.dtype == dtype or dtype.kind == "O":
        return values.astype(dtype, copy=not values.flags.carray), None
    with np.errstate(invalid="ignore", over="ignore"):
        converted = values.astype(dtype)
        if values.dtype.itemsize < dtype.itemsize and np.can_cast(values.dtype, dtype):
            return converted, None
        changed = (converted != values) | (converted.astype(values.dtype) != values)
    return converted, int(changed.argmax()) if changed.any() else None


def _first_unusable(values: Array, dtype: np.dtype) -> int | None:
    """The first value that is no real number, or is an integer that kernels cannot be given."""
    if values.dtype.kind in "bif" or (values.dtype.kind == "u" and dtype.kind != "O"):
        return None
    for index, value in enumerate(values.tolist()):
        whole = isinstance(value, int | np.integer) and values.dtype.kind in "uO"
        if not (-(2**63) <= value < 2**63 if whole else isinstance(value, float | np.floating)):
            return index
    return None
