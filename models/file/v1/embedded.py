"""An array that lies among the bytes of a block."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Bytes = NDArray[np.uint8]

INT24 = np.dtype("V3")  # stands for little-endian 24-bit integers
MAX_AXES = 32  # of an array and a field together


@dataclass(frozen=True)
class EmbeddedArray:
    """A C-ordered array among bytes."""

    start: int
    dtype: np.dtype
    shape: tuple[int, ...]

    @property
    def size(self) -> int:
        return math.prod(self.shape) * self.dtype.itemsize

    @property
    def stop(self) -> int:
        return self.start + self.size

    def read(self, block: Bytes) -> np.ndarray:
        """A copy of the values. One of 24 bits becomes the top three bytes of an int32."""
        data = block[self.start : self.stop]
        if self.dtype != INT24:
            return data.copy().view(self.dtype).reshape(self.shape)
        padded = np.zeros((len(data) // 3, 4), np.uint8)
        padded[:, 1:] = data.reshape(-1, 3)
        return padded.view("<i4").reshape(self.shape)

    def write(self, block: Bytes, values: np.ndarray) -> None:
        data = values.reshape(-1).view(np.uint8)
        if self.dtype == INT24:
            data = data.reshape(-1, 4)[:, 1:].ravel()
        block[self.start : self.stop] = data
