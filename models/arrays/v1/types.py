"""The kinds of array that the stages hand on."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = np.ndarray
DType = np.dtype
Bytes = NDArray[np.uint8]
Keys = NDArray[np.int64]  # integers that stand for values, in the same order
Floats = NDArray[np.float64]
Values = NDArray[np.floating[Any]]
Flags = NDArray[np.bool_]

NO_KEYS = np.zeros(0, np.int64)
