"""Standard input and output and their like, which another program may have left non-blocking."""

import io
import os
import re
import select
from typing import Any, BinaryIO

_DESCRIPTOR = re.compile(r"(?:/dev|/proc/(?P<process>\d+)(?:/task/\d+)?)/fd/(?P<number>\d+)")
_MAX_LINKS = 40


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


def open_stdout(descriptor: int = 1) -> BinaryIO:
    return io.BufferedWriter(_Waiting(descriptor, "wb", closefd=False))


def named_descriptor(path: str | os.PathLike[str]) -> re.Match[str] | None:
    """The `process` and `number` of the open file that a name such as /dev/stdout stands for."""
    for _ in range(_MAX_LINKS):
        folder, name = os.path.split(path)
        path = os.path.join(os.path.realpath(folder), name)
        if (match := _DESCRIPTOR.fullmatch(path)) or not os.path.islink(path):
            return match
        path = os.path.join(os.path.dirname(path), os.readlink(path))
    return None


def open_sink(path: str | os.PathLike[str]) -> BinaryIO:
    """Open a pipe, a device or a descriptor's name, keeping what was written there before."""
    named = named_descriptor(path)
    if named and named["process"] in (None, os.path.basename(os.path.realpath("/proc/self"))):
        return open_stdout(int(named["number"]))
    return open(path, "ab" if named else "wb")
