"""Users' symbols as arrays of the type that a model takes, unless that would change a value.

NumPy, pandas, Polars and Arrow all convert to a common dtype without a word. The last three are
known here by their attributes, so that none is imported.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Any

import numpy as np
from bitarray import bitarray
from numpy.typing import NDArray

from mixcode.errors import ArgumentError, ArgumentTypeError, SymbolError
from mixcode.fenv import default_fenv

Array = np.ndarray
# Symbols in one compiled call: a few arrays of them fit the cache, and Ctrl-C is heard soon.
PIECE = 1 << 15
_NUMBERS = frozenset({bool, int, float, complex, *(np.dtype(c).type for c in "?bhilqBHILQefdgFDG")})
_NUMBER_KINDS = "biufc"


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


@default_fenv
def exact_array(values: Any, keep_mask: bool = False) -> np.ndarray:
    """What `np.asarray` gives, if every value is still what it was. With `keep_mask`, what is read
    with a mask, as a netCDF variable is, gives a masked array."""
    _refuse_time_zone(values)
    lazy_mask = _is_masked_array(getattr(values, "_meta", None))  # Dask's `__array__` drops it
    try:
        array = np.asanyarray(values.compute() if lazy_mask and keep_mask else values)
    except (ValueError, OverflowError) as error:
        raise ArgumentError(f"symbols do not form an array: {error}") from error
    declared = lazy_mask or _is_masked_array(values)
    if declared or (_is_masked_array(array) and np.ma.is_masked(array)):
        if keep_mask and isinstance(array, np.ma.MaskedArray):
            return array
        raise ArgumentTypeError("symbols cannot be a masked array: the mask would be lost")
    array = np.asarray(array)
    if array.size and not isinstance(values, np.ndarray):
        _check_conversion(values, array)
    return array


def _is_masked_array(values: Any) -> bool:
    return isinstance(values, np.ndarray) and hasattr(values, "mask")


def _check_conversion(values: Any, array: np.ndarray) -> None:
    if isinstance(values, Sequence) and not isinstance(values, str | bytes | memoryview):
        _check_items(values, array)
    elif array.ndim == 2 and (columns := _columns(values)):
        for (name, column), converted in zip(columns, array.T, strict=True):
            if not _is_kept(own := exact_array(column), converted):
                raise SymbolError(
                    f"the column {name!r} of {own.dtype} would change as {array.dtype}, the "
                    "frame's common dtype: pass each column by itself, or a structured array"
                )
    elif array.dtype.kind not in "mM" and _has_missing(values):  # a missing time is NaT
        remedy = "fill them, and keep their places as an array of booleans"
        raise SymbolError(f"the {type(values).__name__} has missing values: {remedy}")
    elif hasattr(getattr(values, "dtype", None), "inner"):  # Polars' rows of fixed width
        exact_array(values.explode())
    elif array.dtype.kind == "U" and hasattr(values, "to_list"):
        _check_items(values.to_list(), array)


def _columns(values: Any) -> list[tuple[Any, Any]]:
    """Of a frame, with their names; none for anything else."""
    cls = type(values)
    if hasattr(cls, "iloc"):  # pandas
        return list(values.items())
    if hasattr(cls, "itercolumns"):  # Arrow
        return list(zip(values.column_names, values.itercolumns(), strict=True))
    if hasattr(cls, "iter_columns"):  # Polars
        return [(column.name, column) for column in values.iter_columns()]
    if hasattr(cls, "struct") and hasattr(values.dtype, "fields"):
        return _columns(values.struct.unnest())
    return []


def _has_missing(values: Any) -> bool:
    """Whether there are missing values other than a float's own NaN."""
    if hasattr(values, "to_pylist") and hasattr(getattr(values, "type", None), "value_type"):
        return None in values.to_pylist()  # Arrow does not count the nulls in a dictionary
    if hasattr(type(values), "null_count"):  # a method in Polars, and a property in Arrow
        return bool(values.null_count() if callable(values.null_count) else values.null_count)
    dtype: Any = getattr(values, "dtype", None)
    if not hasattr(dtype, "na_value") or (dtype.kind == "f" and isinstance(dtype.na_value, float)):
        return False
    return bool((values.isna() if hasattr(values, "isna") else values.isnull()).any())


def _refuse_time_zone(values: Any) -> None:
    dtype = getattr(values, "dtype", getattr(values, "type", None))
    dtype = getattr(dtype, "pyarrow_dtype", dtype)
    if zone := getattr(dtype, "tz", None) or getattr(dtype, "time_zone", None):
        remedy = "convert them to UTC and remove it"
        raise ArgumentTypeError(f"an array cannot hold the time zone {zone} of the times: {remedy}")


def _check_items(items: Sequence[Any], array: np.ndarray) -> None:
    if array.dtype.kind == "O":
        return
    while (types := set(map(type, items))) <= {list, tuple}:
        items, array = list(chain.from_iterable(items)), array.reshape(-1, *array.shape[2:])
    for index in _suspects(items, types, array):
        item, converted = items[index], array[index, ...]
        is_text = isinstance(item, str | bytes)  # NumPy drops zeros from the end of one
        if not (item == converted.item() if is_text else _is_kept(exact_array(item), converted)):
            change = f"{item!r:.60} would change as {array.dtype}, the list's common dtype"
            raise SymbolError(f"{change}: pass an array of the dtype that you mean")


def _suspects(items: Sequence[Any], types: set[type], array: np.ndarray) -> Iterable[int]:
    """The items that need a closer look: in most lists, none."""
    if types <= _NUMBERS and array.dtype.kind in _NUMBER_KINDS:
        may_round = array.dtype.kind in "fc" and not types <= {float, complex, array.dtype.type}
        return np.flatnonzero(_is_large(array)).tolist() if may_round else ()
    return () if types <= {str, bytes} and array.tolist() == items else range(len(items))


def _is_large(floats: np.ndarray) -> NDArray[np.bool_]:
    """Where these floats are too coarse to hold every integer."""
    return np.asarray(np.abs(floats.real) >= 2.0 ** (np.finfo(floats.dtype).nmant + 1))


def _is_kept(own: np.ndarray, converted: np.ndarray) -> bool:
    kinds = own.dtype.kind + converted.dtype.kind
    if own.dtype == converted.dtype or kinds[1] == "O":
        return True
    if kinds[0] in "iu" and kinds[1] in "fc":
        large = _is_large(converted)
        return bool(own[large].tolist() == converted[large].tolist())  # Python compares exactly
    if set(kinds) <= set(_NUMBER_KINDS):
        return np.array_equal(own, converted, equal_nan=True)
    # A finer unit of time can overflow.
    return kinds[0] == kinds[1] and converted.astype(own.dtype).tobytes() == own.tobytes()
