"""Checking what the caller gives."""

import math
from numbers import Integral

import numpy as np
from numpy.typing import ArrayLike, NDArray

from mixcode import ArgumentError, ArgumentTypeError


def real_array(values: ArrayLike, name: str) -> NDArray[np.float64]:
    """A private float64 copy, if every value is a finite real number."""
    try:
        if np.iscomplexobj(values) or np.ma.is_masked(values):
            raise TypeError("some are complex or masked")
        if hasattr(values, "toarray"):
            raise TypeError("call toarray() on a sparse matrix")
        array = np.array(values, np.float64, order="C")
        if (given := np.asarray(values)).dtype.kind in "mM":
            array[np.isnat(given)] = np.nan  # or a missing time would be −2**63
    except (TypeError, ValueError, OverflowError) as error:
        raise ArgumentTypeError(f"{name} must be real numbers: {error}") from None
    if not np.isfinite(array).all():
        place = np.argwhere(~np.isfinite(np.atleast_1d(array)))[0].tolist()
        raise ArgumentError(f"{name}{place} is {np.atleast_1d(array)[*place]}, not a finite number")
    return array


def input_matrix(inputs: ArrayLike, flatten: bool = False) -> NDArray[np.float64]:
    """Inputs shaped (rows, inputs); a flat array is one input."""
    matrix = real_array(inputs, "inputs")
    if flatten and matrix.ndim > 2:
        matrix = matrix.reshape(len(matrix), math.prod(matrix.shape[1:]))
    if matrix.ndim not in (1, 2):
        raise ArgumentError(f"inputs must be shaped (rows, inputs), not {matrix.shape}")
    matrix += 0.0  # −0 becomes 0, so that equal inputs have equal digests
    return matrix[:, None] if matrix.ndim == 1 else matrix


def checked_key(key: int) -> int:
    if not isinstance(key, Integral) or not 0 <= key < 2**32:
        raise ArgumentError(f"a dither key is a whole number from 0 to 2**32 − 1, not {key!r}")
    return int(key)
