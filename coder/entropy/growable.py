"""An array that a native object can lengthen, and that survives copying and `restore`."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from mixcode import lanes
from mixcode.compiler.marks import native
from mixcode.compiler.objects.proxies import compiled
from mixcode.compiler.pointers import address_of, peek, view
from mixcode.entropy.buffer import grow_buffer, new_buffer
from mixcode.errors import ModelError


@native(boundscheck=False)
class Growable:
    """Integers of 64 bits, in memory of their own.

    `restore` leaves the read-only `handle` alone and copies `home`, which then names the saved
    copy's handle. The words are fetched from there at the next `edit`, so until then the saved copy
    must live unchanged. The first word counts edits, to tell if it has not.
    """

    def __init__(self, words: bytes = bytes(8)) -> None:
        self.handle = new_buffer()  # the address and the capacity
        self.handle.flags.writeable = False
        self.home, self.length = self.handle.ctypes.data, len(words) // 8
        first = np.frombuffer(words, np.int64)
        self.edits = int(first[0])
        compiled(self).fill(first)

    def __reduce__(self) -> tuple[Any, ...]:
        words = np.empty(self.length, np.int64)
        compiled(self).copy_to(words)
        return Growable, (words.tobytes(),)

    def edit(self) -> Any:
        """The words, to read and write until the next `extend`. The first is not the caller's."""
        words = self._words()
        if lanes.rarely(self.home != address_of(self.handle)):
            self.fill(words)
            self.home = address_of(self.handle)
            words = self._words()
        words[0] = self.edits = self.edits + 1
        return words

    def extend(self, count: int) -> int:
        """After an `edit`, append zeros. Gives the place of the first."""
        first = self.length
        self.length += count
        self._reserved()[first:] = 0
        return first

    def fill(self, source: NDArray[np.int64]) -> None:
        words = self._reserved()
        for index in range(self.length):
            words[index] = source[index]

    def copy_to(self, target: NDArray[np.int64]) -> None:
        words = self._words()
        for index in range(self.length):
            target[index] = words[index]

    def _words(self) -> Any:
        words = view(peek(self.home, np.int64), np.int64, self.length)
        if lanes.rarely(words[0] != self.edits):
            raise ModelError("a growing model can be restored only from a copy that is left as is")
        return words

    def _reserved(self) -> Any:
        handle = view(address_of(self.handle), np.int64, 2)
        grow_buffer(handle, 2 * self.length)
        return view(handle[0], np.int64, self.length)
