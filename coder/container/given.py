"""A reference: what the writer and the reader both have."""

import hashlib
import mmap
import os
import stat
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mixcode.container.buffers import as_bytes
from mixcode.container.format.header import DIGEST_SIZE, Given, Header
from mixcode.errors import ArgumentError, MissingModelError
from mixcode.runtime.given import conditioned
from mixcode.runtime.machine import in_turn, let_go


class Reference:
    """From a buffer, or from a path, which is mapped."""

    def __init__(self, given: Any) -> None:
        self.status: os.stat_result | None = None  # of its file
        self.name, self._fixed = "the reference", isinstance(given, bytes)
        if isinstance(given, str | os.PathLike):
            self.name, given = f"the reference {os.fspath(given)}", self._mapped(given)
        self.data = np.frombuffer(as_bytes(given), np.uint8)
        self.data.flags.writeable = False

    def _mapped(self, path: Any) -> Any:
        with open(path, "rb") as file:
            self.status = os.fstat(file.fileno())
            if stat.S_ISREG(self.status.st_mode) and self.status.st_size:
                return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
            return file.read()

    @cached_property
    def mark(self) -> Given:
        return _mark(self.data)

    def condition(self, model: Any, header: Header) -> Any:
        """The model for a block."""
        let_go(self.data)
        return conditioned(model, np.unpackbits(self.data) if header.bits else self.data)

    def check_unchanged(self) -> None:
        """Before a stream is ended, since no reference could read it otherwise."""
        if not self._fixed and _mark(self.data) != self.mark:
            raise ArgumentError(f"{self.name} changed while it was in use")

    def check_distinct(self, path: Any) -> None:
        """Of a path or a descriptor that is to be written or deleted."""
        if self.status and os.path.exists(path) and os.path.samestat(self.status, os.stat(path)):
            raise ArgumentError(f"{self.name} would be lost, and the new file needs it")


def as_reference(given: Any) -> Reference | None:
    return given if given is None or isinstance(given, Reference) else Reference(given)


def check_reference(header: Header, reference: Reference | None) -> None:
    if header.given and reference is None:
        raise MissingModelError(
            f"the file needs its reference, of {header.given}: pass it as given= or --given"
        )
    if header.given and reference and reference.mark != header.given:
        raise MissingModelError(
            f"{reference.name} is not the one that the file was given: "
            f"it needs {header.given}, not {reference.mark}"
        )


def _mark(data: NDArray[np.uint8]) -> Given:
    digest = hashlib.sha256()
    for piece in in_turn(data):
        digest.update(piece.data)
    return Given(len(data), digest.digest()[:DIGEST_SIZE])
