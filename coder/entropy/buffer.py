"""Memory for 32-bit words that compiled code can enlarge."""

import ctypes
from typing import cast

import numpy as np
from numpy.typing import NDArray

from mixcode.compiler.marks import kernel
from mixcode.compiler.pointers import poke, reallocate

_READ_ONLY = 0x100
_memory_at = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.c_void_p, ctypes.c_ssize_t, ctypes.c_int)(
    ("PyMemoryView_FromMemory", ctypes.pythonapi)
)


class _Buffer(ctypes.Structure):
    """The memory for the words written, freed with the last array that views these fields."""

    _fields_ = (("address", ctypes.c_void_p), ("capacity", ctypes.c_int64))
    _free = ctypes.PYFUNCTYPE(None, ctypes.c_void_p)(("PyMem_RawFree", ctypes.pythonapi))

    def __del__(self) -> None:
        self._free(self.address)


def new_buffer() -> NDArray[np.int64]:
    return np.frombuffer(cast(bytes, _Buffer()), np.int64)


@kernel
def grow_buffer(buffer: NDArray[np.int64], count: int) -> None:
    if count > buffer[1]:
        capacity = count * 3 // 2 + 64
        address = reallocate(buffer[0], 4 * capacity)
        if address == 0:
            raise MemoryError("no room for the coded bits, or for the model to grow")
        buffer[0], buffer[1] = address, capacity


@kernel
def put_long(buffer: NDArray[np.int64], index: int, number: int) -> None:
    """Set an item of 64 bits, making room for it."""
    grow_buffer(buffer, 2 * index + 2)
    poke(buffer[0] + 8 * index, np.int64(number))


def longs_in(buffer: NDArray[np.int64], count: int) -> NDArray[np.uint64]:
    return np.frombuffer(bytes_at(buffer.item(0), 8 * count) if count else b"", np.uint64)


def bytes_at(address: int, size: int) -> bytes:
    """A view, not a copy."""
    return cast(bytes, _memory_at(address, size, _READ_ONLY))
