"""Users' symbols as arrays of the type that a model takes."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from bitarray import bitarray
from numpy.typing import NDArray

from mixcode.errors import ArgumentError, ArgumentTypeError, SymbolError

# Symbols in one compiled call: a few arrays of them fit the cache, and Ctrl-C is heard soon.
PIECE = 1 << 15


def as_symbols(symbols: Any) -> NDArray[Any]:
    """A `bitarray` is its bits and `bytes` its bytes; the rest is as NumPy reads it."""
    if isinstance(symbols, bitarray):
        return np.frombuffer(symbols.unpack(), np.uint8)
    if isinstance(symbols, bytes):
        return np.frombuffer(symbols, np.uint8)
    if isinstance(symbols, str):
        raise ArgumentTypeError("symbols must be numbers, not text; encode the text to bytes first")
    if isinstance(symbols, np.ndarray) and hasattr(symbols, "mask"):
        raise ArgumentTypeError("symbols cannot be a masked array: the mask would be lost")
    items = list(symbols) if isinstance(symbols, Iterator) else symbols
    try:
        array = np.asarray(items)
    except ValueError as error:
        raise ArgumentError(f"symbols do not form an array: {error}") from error
    if isinstance(items, list | tuple) and array.dtype.kind == "f" and _rounds(items, array):
        raise SymbolError("symbols hold an integer that neither int64 nor float64 can")
    return array


def _rounds(items: Any, array: NDArray[Any]) -> bool:
    """NumPy turns a list of very large integers into floats without a word."""
    large = bool(array.size) and np.abs(array).max() >= 2.0**53
    return large and bool((np.asarray(items, object) != array.astype(object))[array == array].any())


def pieces(count: int, size: int = PIECE) -> Iterator[slice]:
    return (slice(start, min(start + size, count)) for start in range(0, count, size))


def flat_piece(array: NDArray[Any], shape: tuple[int, ...], piece: slice) -> NDArray[Any]:
    """A run of the array's elements, once it is broadcast to `shape` and flattened."""
    if array.size == 1:
        return array.reshape(1).repeat(piece.stop - piece.start)
    if array.shape == shape and (array.ndim == 1 or array.flags.c_contiguous):
        return array.reshape(-1)[piece]
    return np.broadcast_to(array, shape).flat[piece]


def position(index: int, shape: tuple[int, ...]) -> str:
    return str(tuple(map(int, np.unravel_index(index, shape))) if len(shape) > 1 else index)


def convert(values: NDArray[Any], dtype: np.dtype[Any]) -> tuple[NDArray[Any], int | None]:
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


def _first_unusable(values: NDArray[Any], dtype: np.dtype[Any]) -> int | None:
    """The first value that is no real number, or is an integer that kernels cannot be given."""
    if values.dtype.kind in "bif" or (values.dtype.kind == "u" and dtype.kind != "O"):
        return None
    for index, value in enumerate(values.tolist()):
        whole = isinstance(value, int | np.integer) and values.dtype.kind in "uO"
        if not (-(2**63) <= value < 2**63 if whole else isinstance(value, float | np.floating)):
            return index
    return None
