"""An array's dtype, shape and order, and how it is cut into slabs of one block each."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np

from mixcode.errors import DamagedError


class Masking(NamedTuple):
    """Which part of a masked array a stream holds: 0 its data, 1 its mask, 2 the masked numbers."""

    part: int
    parts: int
    hard: bool = False
    fill: bytes = b""  # one element; empty for NumPy's default


@dataclass(slots=True)
class ArraySpec:
    dtype: np.dtype
    shape: tuple[int, ...]
    order: Literal["C", "F"]  # in memory
    transposed: bool  # the blocks hold the transpose, which for order "F" is contiguous
    masking: Masking | None = None
    size: int = field(init=False)  # the whole array's bytes

    def __post_init__(self) -> None:
        self.size = math.prod(self.shape) * self.dtype.itemsize

    def slab_shape(self, size: int) -> tuple[int, ...]:
        """The shape of a slab of `size` bytes: whole rows of the first axis that has room."""
        shape = self.shape[::-1] if self.transposed else self.shape
        if size == self.size:
            return shape
        for axis in range(1, len(shape) + 1):
            row = math.prod(shape[axis:]) * self.dtype.itemsize
            if 0 < row <= size and size % row == 0:
                return (size // row, *shape[axis:])
        raise DamagedError("the file is damaged: a block does not fit its array's shape")

    def slabs(self, array: np.ndarray, block_size: int) -> Iterator[np.ndarray]:
        """Views of `array` in stored order, as raw elements, of at most `block_size` bytes."""
        raw = np.asarray(array).view(f"V{self.dtype.itemsize}")  # copying these keeps padding too
        return _cut(raw.T if self.transposed else raw, block_size)


def _cut(array: np.ndarray, block_size: int) -> Iterator[np.ndarray]:
    if array.nbytes <= block_size or array.ndim == 0:
        yield array
    elif rows := block_size // (array.nbytes // len(array)):
        yield from np.array_split(array, -(-len(array) // rows))  # even, so that no tail is tiny
    else:
        for row in range(len(array)):
            yield from _cut(array[row, ...], block_size)
