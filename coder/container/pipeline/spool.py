"""Bytes that wait in the temporary folder, under keys that live only in memory."""

import hashlib
import mmap
import os
import tempfile
import weakref
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import numpy as np
from numpy.typing import NDArray

from mixcode.container.buffers import write_all

_PAGE = 1 << 14  # bytes that are deciphered together
_FILE_SIZE = 1 << 26  # past which another is begun, so that the old can be freed


@contextmanager
def _naming_the_folder() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        cause = f"{error.strerror or error}, in the temporary folder; TMPDIR can name another"
        raise OSError(error.errno, cause, tempfile.tempdir or "TMPDIR") from error


class Spool:
    """Its files have no name, and each goes when the last of its pieces is dropped."""

    def __init__(self) -> None:
        self._file: _File | None = None

    @_naming_the_folder()
    def add(self, data: bytes | memoryview) -> "Spooled":
        if not (file := self._file) or file.size >= _FILE_SIZE or file.process != os.getpid():
            file = self._file = _File()
        return Spooled(file, np.frombuffer(data, np.uint8))


class _File:
    def __init__(self) -> None:
        self.stream = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        self.size, self.process = 0, os.getpid()
        weakref.finalize(self, self.stream.close).atexit = False


class Spooled:
    """Each page is XORed with SHAKE128 of the piece's random key and the page's place."""

    def __init__(self, file: _File, data: NDArray[np.uint8]) -> None:
        self._file, self._size, self._key = file, len(data), os.urandom(32)
        self._start = file.size + -file.size % mmap.ALLOCATIONGRANULARITY
        file.size = file.stream.seek(self._start) + len(data)
        for start in range(0, len(data), _PAGE):
            write_all(file.stream, self._ciphered(data[start : start + _PAGE], start).tobytes())

    def __len__(self) -> int:
        return self._size

    @_naming_the_folder()
    def read(self, spans: Iterable[Iterable[int]] | None = None) -> NDArray[np.uint8]:
        """The whole piece, of which only the starts and stops in `spans` need be right."""
        data, wanted = np.zeros(self._size, np.uint8), np.zeros(-(-self._size // _PAGE), np.bool_)
        for start, stop in [(0, self._size)] if spans is None else spans:
            wanted[start // _PAGE : -(-stop // _PAGE)] = True
        number, access = self._file.stream.fileno(), mmap.ACCESS_READ
        # A map has no position, which a forked process would share.
        with mmap.mmap(number, self._size, access=access, offset=self._start) as stored:
            for start in (_PAGE * np.flatnonzero(wanted)).tolist():
                page = np.frombuffer(stored[start : start + _PAGE], np.uint8)
                data[start : start + _PAGE] = self._ciphered(page, start)
        return data

    def _ciphered(self, page: NDArray[np.uint8], start: int) -> np.ndarray:
        pad = hashlib.shake_128(self._key + start.to_bytes(8)).digest(len(page))
        return page ^ np.frombuffer(pad, np.uint8)
