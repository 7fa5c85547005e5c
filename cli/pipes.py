"""Standard input and output, which another program may have left non-blocking."""

import io
import select
from typing import Any, BinaryIO


class _Waiting(io.FileIO):
    """Waits where a plain file returns None, which a reader would take for the end."""

    def readinto(self, buffer: Any, /) -> int:
        while (count := super().readinto(buffer)) is None:
            select.select([self], [], [])
        return count

    def write(self, data: Any, /) -> int:
        while (count := super().write(data)) is None:
            select.select([], [self], [])
        return count


def open_stdin() -> BinaryIO:
    return io.BufferedReader(_Waiting(0, "rb", closefd=False))


def open_stdout() -> BinaryIO:
    return io.BufferedWriter(_Waiting(1, "wb", closefd=False))
