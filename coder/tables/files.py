"""The blocks of one file, which may hold several tables in a row."""

import io
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from zlib_ng.zlib_ng import crc32

from mixcode.container.format import wire
from mixcode.container.format.header import MIB, Header
from mixcode.container.format.magic import unmask
from mixcode.container.pipeline.blocks import Decoding, decode_block
from mixcode.container.pipeline.limits import Limits
from mixcode.container.pipeline.progress import Progress
from mixcode.container.pipeline.recovery import Search
from mixcode.container.pipeline.walk import Walk, skip
from mixcode.errors import ArgumentError, DamagedError, MixcodeError, TruncatedError, VersionError
from mixcode.tables.index import Entry, read_index
from mixcode.tables.schemas import read_schema
from mixcode.tables.stacks import Stack, stacks_of


@dataclass
class Placed:
    header: Header
    schema: Any
    stacks: list[Stack]
    file: "TableFile"
    position: int  # of the payload
    payload: bytes | None = None  # if it cannot be read again

    def __post_init__(self) -> None:
        """Its columns take the first table's order, and `places` has their own numbers."""
        own, (first, _) = self.schema, next(iter(self.file.schemas.values()))
        self.stacks = stacks_of(own, True) if self.header.stacked else self.stacks
        self.places: Sequence[int] = range(len(own))
        if own is not first and own.names != first.names and _are_reordered(own.names, first.names):
            self.places = [*map(own.get_field_index, first.names)]
            self.schema, number = pa.schema(map(own.field, self.places)), np.argsort(self.places)
            self.stacks = [s._replace(columns=number[s.columns].tolist()) for s in self.stacks]

    def read(self, *spans: tuple[int, int]) -> list[bytes]:
        """The bytes at each start, of each size."""
        if any(start + size > self.header.payload_size for start, size in spans):
            raise self.header.damage("has a column outside it")
        found = []
        with self.file.opened() if self.payload is None else io.BytesIO(self.payload) as file:
            for start, size in spans:
                file.seek(self.position + start)
                found.append(wire.read_exactly(file, size))
        return list(map(unmask, found)) if self.header.masked else found

    def index(self) -> tuple[list[Entry], int, bytes]:
        """The entries, where the messages start, and the bounds."""
        header, count = self.header, self.stacks[-1].leaves.stop if self.stacks else 0
        try:
            head = io.BytesIO(*self.read((0, min(header.payload_size, 9))))
            size = wire.read_number(head)
            if crc32(index := self.read((head.tell(), size))[0]) != header.checksum:
                raise DamagedError("it fails its checksum")
            entries = read_index(rest := io.BytesIO(index), count, header.rows or 0)
            return entries, head.tell() + size, rest.read()
        except (DamagedError, TruncatedError) as error:
            raise header.damage(f"has no index ({error})") from error


class TableFile:
    """A binary file, or a path that is opened for each read, since a folder may have thousands."""

    def __init__(
        self, source: Any, limits: Limits, schemas: dict[Any, tuple[Any, list[Stack]]]
    ) -> None:
        """`schemas` are those decoded so far, which a folder's files mostly share."""
        self._source, self._limits, self.schemas = source, limits, schemas
        self.name = source if isinstance(source, str) else ""
        self.keys: dict[int, Any] = {}  # a scalar for each column that its folders' names hold
        self.is_pipe = not (self.name or wire.is_seekable(source))
        self._start = source.tell() if wire.is_seekable(source) else 0
        self._lock, self._walk, self._used = threading.Lock(), self._walked(), False

    @contextmanager
    def opened(self) -> Iterator[Any]:
        with self._lock, open(self.name, "rb") if self.name else nullcontext(self._source) as file:
            yield file

    def first(self) -> Placed:
        """The block of the first schema. The first call of `blocks` goes on from there."""
        with naming(lambda: self.name):
            self._used = True  # a walk that has failed would seem to be at its end
            block, self._used = next(self._walk), False
            return block

    def blocks(self) -> Iterator[Placed]:
        """Each has its header checked."""
        with self._lock:
            used, self._used = self._used, True
        if self.is_pipe and used:
            raise ArgumentError("a pipe can be read only once")
        with naming(lambda: self.name):
            yield from self._walked() if used else self._walk

    def _walked(self) -> Iterator[Placed]:
        walk, position, size = Walk(), self._start, 1 << 63
        while True:
            with self.opened() as file:
                if not self.is_pipe:
                    size, _ = file.seek(0, os.SEEK_END), file.seek(position)
                if not (header := walk.next(file)):
                    return check_pending(walk.pending, size - position) if walk.pending else None
                self._limits.check(header, 0)
                start, payload = 0 if self.is_pipe else file.tell(), None
                if self.is_pipe or not header.offset:
                    payload = wire.read_exactly(file, header.payload_size)
                else:
                    skip(file, header.payload_size)
            if payload is not None and not header.offset:
                described = self.described(header, payload)
            position = start + header.payload_size
            yield Placed(header, *described, self, start, payload)

    def described(self, header: Header, payload: bytes) -> tuple[Any, list[Stack]]:
        """The schema in a table's first block, and how most blocks hold its columns."""
        if header.rows is None:
            what = "an array" if header.layout else "bytes"
            how = "decompress_array" if header.layout else "decompress"
            raise ArgumentError(f"the file holds {what}, not a table: read it with mixcode.{how}")
        if (key := (header.checksum, payload)) not in self.schemas:
            message = decode_block(header, payload, Decoding(None, self._limits.memory, Progress()))
            causes = pa.ArrowException, OSError, TypeError, UnicodeError
            with VersionError.instead_of(*causes, why="the table needs a newer mixcode or pyarrow"):
                self.schemas[key] = (schema := read_schema(bytes(message))), stacks_of(schema)
        return self.schemas[key]


def _are_reordered(names: list[str], first: list[str]) -> bool:
    return sorted(names) == sorted(set(first)) and len(names) == len(first)


def common_schema(files: Sequence[TableFile]) -> Any:
    """The first file's. A column of the null type there takes the first other type that it has."""
    schema = files[0].first().schema
    for file in files[1:]:
        if not (untyped := [n for n, kind in enumerate(schema.types) if pa.types.is_null(kind)]):
            break
        with suppress(MixcodeError):  # it is raised when the rows reach it
            other = file.first().schema
            for n in untyped if other.names == schema.names else ():
                schema = schema.set(n, other[n].with_nullable(True))
    return schema


def check_pending(rest: wire.Source, size: int) -> None:
    """An unfinished append is passed over, so no file may have been joined on behind it. What lies
    beyond its `size` may be a later append's."""
    piece = b""
    while more := wire.read_up_to(rest, min(size, MIB)):
        piece, size = piece[-1024:] + more, size - len(more)
        if any(not header.offset for header, _ in Search(piece).headers()):
            raise DamagedError("the file is damaged: another follows an unfinished append")


@contextmanager
def naming(about: Callable[[], str]) -> Iterator[None]:
    try:
        yield
    except MixcodeError as error:
        error.args = (f"{about()}: {error}",) if about() else error.args
        raise
