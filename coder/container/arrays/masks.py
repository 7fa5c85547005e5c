"""A masked array as the plain arrays that a file holds, and back. Under a lossy model the masked
numbers are a part of their own. They are often flags, which must not be rounded, and would spoil
the prediction of their neighbours."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from mixcode.container.format.array_spec import Masking
from mixcode.runtime.inputs.padding import zero_padding

Masked = np.ma.MaskedArray[Any, Any]


def mask_of(array: Masked) -> np.ndarray | None:
    mask = np.ma.getmask(array)
    return None if mask is np.ma.nomask else np.asarray(mask, np.ma.make_mask_descr(array.dtype))


def masking_of(array: Masked, parts: int) -> Masking:
    fill = _default_fill(array.dtype) if array is np.ma.masked else np.asarray(array.fill_value)
    # NumPy's default need not fit the dtype, as 999999 for int8.
    if fill.dtype != array.dtype and fill.tobytes() == _default_fill(array.dtype).tobytes():
        return Masking(0, parts, bool(array.hardmask), b"")
    element = np.zeros((), array.dtype)
    for field, value in _fields(element, fill):
        field[...] = value
    return Masking(0, parts, bool(array.hardmask), zero_padding(element).tobytes())


def _default_fill(dtype: np.dtype) -> np.ndarray:
    return np.asarray(np.ma.MaskedArray(np.empty(0, dtype)).fill_value)


def hides_numbers(data: np.ndarray, mask: np.ndarray) -> bool:
    return any(masked.any() for _, masked in _numbers(data, mask))


def cover(data: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """A copy in which each masked number is the last unmasked one. NaN would spell the mask
    out again."""
    covered = data.view(f"V{data.itemsize}").copy().view(data.dtype)
    for numbers, masked in _numbers(covered, mask):
        shown = numbers[~masked]
        before = np.maximum(np.cumsum(~masked)[masked.ravel()] - 1, 0)
        numbers[masked] = shown[before] if shown.size else 0
    return covered


def hidden_numbers(data: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """The masked numbers in their places. The first stands everywhere else, as all may be equal."""
    hidden = np.zeros(data.shape, data.dtype)
    for numbers, masked, target in _numbers(data, mask, hidden):
        if (values := numbers[masked]).size:
            target[...] = values[:1].reshape(())
            target[masked] = values
    return hidden


def uncover(data: np.ndarray, mask: np.ndarray, hidden: np.ndarray) -> None:
    for numbers, masked, values in _numbers(data, mask, hidden):
        np.copyto(numbers, values, where=masked)


def part_of(array: np.ndarray, masking: Masking | None) -> np.ndarray:
    """What a stream would hold of an array, which need not be masked."""
    if masking and masking.parts == 3 and masking.part != 1:
        change = hidden_numbers if masking.part else cover
        return change(np.asarray(array), np.ma.getmaskarray(array))
    return np.ma.getmaskarray(array) if masking and masking.part else np.asarray(array)


def assemble(data: np.ndarray, mask: np.ndarray | None, masking: Masking) -> Masked:
    """If `data` is a masked array already, it is changed and returned."""
    fill: Any = np.ndarray((), data.dtype, masking.fill).copy() if masking.fill else None
    if not isinstance(data, np.ma.MaskedArray):
        given = np.ma.nomask if mask is None else mask
        return np.ma.MaskedArray(data, given, fill_value=fill, hard_mask=masking.hard)
    data.soften_mask()
    data.mask = False if mask is None else mask
    if mask is None:
        data.shrink_mask()
    data.fill_value = fill
    return data.harden_mask() if masking.hard else data


def _fields(*arrays: np.ndarray) -> Iterator[tuple[np.ndarray, ...]]:
    """The innermost fields of arrays of one structure, side by side."""
    if arrays[0].dtype.names is None:
        yield arrays
    for name in arrays[0].dtype.names or ():
        yield from _fields(*(array[name] for array in arrays))


def _numbers(*arrays: np.ndarray) -> Iterator[tuple[np.ndarray, ...]]:
    narrow = arrays[0].dtype.isbuiltin == 2  # a float of ml_dtypes
    return (fields for fields in _fields(*arrays) if narrow or fields[0].dtype.kind in "iufc")
