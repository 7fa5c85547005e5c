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
from mixcode.container.format.dtypes import without_gaps
from mixcode.container.format.header import DIGEST_SIZE, Given, Header
from mixcode.errors import ArgumentError, DamagedError, MissingModelError
from mixcode.runtime.given import conditioned, given_array
from mixcode.runtime.machine import in_turn, let_go


class Reference:
    """From a buffer, or from a path, which is mapped."""

    def __init__(self, given: Any) -> None:
        self.status: os.stat_result | None = None  # of its file
        self.name, self._fixed = "the reference", isinstance(given, bytes)
        self.source = self._buffer = given
        self._parts: dict[Any, Reference] = {}
        if isinstance(given, str | os.PathLike):
            self.name, self._buffer = f"the reference {os.fspath(given)}", self._mapped(given)

    @cached_property
    def data(self) -> NDArray[np.uint8]:
        return np.frombuffer(memoryview(as_bytes(self._buffer)).toreadonly(), np.uint8)

    def of(self, header: Header) -> "Reference":
        """For an array's block, the same part of the old array, in the stored order."""
        if (layout := header.layout) is None:
            return self
        if (key := (layout.transposed, layout.masking)) not in self._parts:
            from mixcode.container.arrays.masks import part_of

            old = part_of(given_array(self.source), layout.masking)
            self._parts[key] = Reference(old.T if layout.transposed else old)
        return self._parts[key]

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
        let_go(data := self.of(header).data)
        if header.layout is None:
            return conditioned(model, np.unpackbits(data) if header.bits else data)
        dtype = without_gaps(header.layout.dtype)
        in_step = getattr(model, "dtype", int) is None  # or else it is what came before
        if len(data) != header.layout.size if in_step else len(data) % dtype.itemsize:
            raise DamagedError("the array does not fit its reference")
        slab = header.symbol_shape, dtype, data, header.offset
        return conditioned(model, np.ndarray(*slab) if in_step else data.view(dtype))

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
    mark = reference.of(header).mark if header.given and reference else None
    if mark != header.given:
        fault = f"{reference.name} has {mark}" if reference else "pass it as given= or --given"
        raise MissingModelError(f"the file needs its reference, of {header.given}: {fault}")


def _mark(data: NDArray[np.uint8]) -> Given:
    digest = hashlib.sha256()
    for piece in in_turn(data):
        digest.update(piece.data)
    return Given(len(data), digest.digest()[:DIGEST_SIZE])
