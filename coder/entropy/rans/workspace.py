"""Memory that compiled code takes for itself, and gives back with the newest first. A compiled
object cannot be given another array, so it holds an allocation by its address."""

import numpy as np

from mixcode.compiler.marks import intrinsic, kernel
from mixcode.compiler.operands import Memory, Operand, arithmetic
from mixcode.compiler.pointers import address_of as address_of
from mixcode.compiler.pointers import free, peek, poke, reallocate
from mixcode.compiler.pointers import view as view
from mixcode.lanes import CACHE_LINE

# Bytes before an allocation, where it notes its size, the one before it, and what is to be freed.
_SIZE, _OLDER, _START = 8, 16, 24


@intrinsic
def held_at(address: Operand, dtype: np.dtype) -> Memory:
    """A whole allocation."""
    number, emit = address.ir.type, vars(view)["function"]
    noted = emit(arithmetic("sub", address, address.result(number(_SIZE))), np.int64, address)
    size = address.builder.load(noted.first.ir)
    length = address.result(address.builder.udiv(size, number(dtype.itemsize)))
    return Memory(emit(address, dtype, length).first, length, True)


class Workspace:
    def __init__(self) -> None:
        self.newest = 0  # an address, which is also the mark for `release`
        self.held = 0  # bytes

    @kernel(inline=False)
    def take(self, size: int) -> int:
        """The address of so many bytes on a cache line. They hold anything at first."""
        start = reallocate(0, size + _START + CACHE_LINE)
        if not start:
            raise MemoryError("no room to code in")
        address = start + _START + CACHE_LINE - 1 & -CACHE_LINE
        poke(address - _SIZE, np.int64(size))
        poke(address - _OLDER, self.newest)
        poke(address - _START, start)
        self.newest, self.held = address, self.held + size + 2 * CACHE_LINE
        return int(address)

    def zeros(self, size: int) -> int:
        held_at(self.take(size), np.uint8)[:] = 0
        return self.newest

    @kernel(inline=False)
    def release(self, mark: int) -> None:
        """Free all that was taken since `newest` was this."""
        while self.newest != mark:
            address, self.newest = self.newest, peek(self.newest - _OLDER, np.int64)
            self.held -= peek(address - _SIZE, np.int64) + 2 * CACHE_LINE
            free(peek(address - _START, np.int64))
