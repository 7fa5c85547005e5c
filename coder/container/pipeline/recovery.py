"""Saving the intact blocks of a damaged file."""

import mmap
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby
from typing import Any, NamedTuple

from mixcode.container.format import wire
from mixcode.container.format.array_spec import ArraySpec
from mixcode.container.format.brief import read_any_header
from mixcode.container.format.header import MAGIC, Header, read_header
from mixcode.container.pipeline.far import read_copy_list
from mixcode.container.pipeline.reader import Reader
from mixcode.container.pipeline.walk import is_next_part
from mixcode.container.pipeline.workers import Task
from mixcode.errors import DamagedError, ForeignError, TruncatedError

_NOT_ZERO = re.compile(rb"[^\0]")
_REREADINGS = 8  # of the whole file, on account of headers and payloads that overlap others


@dataclass(frozen=True)
class Loss:
    """Bytes `start:stop` of the original are missing.

    If `stop` is None their number is unknown, and later places are counted as if it were zero.
    """

    start: int
    stop: int | None


Piece = bytes | Loss | Header
_Found = tuple[Header, int, bytes, Task[bytes]]  # with its place in the file, and its payload


class _Decoded(NamedTuple):
    header: Header
    payload: bytes
    literals: bytes


def recover(
    blob: bytes | mmap.mmap,
    model: Any = None,
    *,
    given: Any = None,
    threads: int | None = None,
    memory_limit: int | None = None,
    max_output: int | None = None,
) -> Iterator[bytes | Loss]:
    """Yield, in order, the bytes of every intact block and a `Loss` for what lies between."""
    reader = Reader(model, threads, None, memory_limit, max_output, given)
    return (piece for piece in salvage(blob, reader) if not isinstance(piece, Header))


def salvage(blob: bytes | mmap.mmap, reader: Reader) -> Iterator[Piece]:
    """As `recover`, with one of each array's headers before its bytes."""
    return _joined(_restored(reader.workers().map(_tasks(blob, reader)), reader))


class Search(wire.Cursor):
    """Finds headers, in a time that false ones cannot make quadratic. A true header or payload
    seldom holds the magic, so reads that pass over it are rationed."""

    def __init__(self, blob: bytes | mmap.mmap) -> None:
        super().__init__(blob)
        self._ration = _REREADINGS * len(blob)

    def read(self, size: int, /) -> bytes:
        size = min(size, len(self.buffer) - self.position)
        if self.buffer.find(MAGIC, self.position + 1, self.position + size) >= 0:
            if size > self._ration:
                return b""
            self._ration -= size
        return super().read(size)

    def headers(self) -> Iterator[tuple[Header, int]]:
        """Every sound one with its place, while the search stands at its payload."""
        place = 0
        while (place := self.buffer.find(MAGIC, place)) >= 0:
            self.position, header = place, None
            with suppress(DamagedError, TruncatedError):
                header = read_header(self)
            if header:
                yield header, place
            place += header.length if header else 1

    def blocks(self, reader: Reader) -> Iterator[_Found]:
        """Damage may have cut their payloads short."""
        yield from self._brief_blocks(0, None, reader)
        for header, place in self.headers():
            payload = self.read(header.payload_size)
            yield header, place, payload, reader.task(header, payload)
            yield from self._brief_blocks(self.position, header, reader)

    def _brief_blocks(
        self, place: int, previous: Header | None, reader: Reader
    ) -> Iterator[_Found]:
        """Those that follow from a place. Only decoding shows that a brief header is sound."""
        while self.buffer[place : place + len(MAGIC)] != MAGIC:
            self.position = place
            try:
                if not (header := read_any_header(self, previous)):
                    return
                reader.limits.check(header, 0)
                payload = self.read(header.payload_size)
                found = _attempt(reader.task(header, payload).run, header, payload)
            except (DamagedError, ForeignError, TruncatedError):
                return
            if isinstance(found, _Decoded):
                yield header, place, payload, Task(partial(bytes, found.literals), 0, True, True)
            elif not header.last:  # the next frame needs this one, as the next record does not
                return
            place, previous = place + header.length + header.payload_size, header


def _tasks(blob: bytes | mmap.mmap, reader: Reader) -> Iterator[Task[Any]]:
    start = 0  # in the original, of what is yet to be accounted for
    offset = 0  # the same within its stream: 0 between streams
    position = 0  # in the file, where the next header should be
    output = 0
    layout = previous = None
    for header, found, payload, task in Search(blob).blocks(reader):
        if offset and (header.offset < offset or header.layout != layout):
            end = _end(start, offset, layout)
            yield _lost(start, end)
            start, offset = end or start, 0
        elif not (offset or header.offset) and not (
            _is_padding(blob, position, found) and is_next_part(header, previous)
        ):
            yield _lost(start, None)  # what may have been a whole stream
        layout, previous = header.layout, header
        if layout and not offset:
            yield Task(partial(replace, header), 0)
        if header.offset > offset:
            yield _lost(start, start + header.offset - offset)
            start += header.offset - offset
        output += header.growth
        reader.limits.check(header, output)
        position = found + header.length + header.payload_size
        header.start = start
        yield replace(task, run=partial(_attempt, task.run, header, payload))
        start, output = start + header.size, output + header.size
        offset = 0 if header.last else header.offset + header.size
    if offset:
        yield _lost(start, _end(start, offset, layout))
    elif not (previous and previous.may_end_file) or _NOT_ZERO.search(blob, position):
        yield _lost(start, None)


def _end(start: int, offset: int, layout: ArraySpec | None) -> int | None:
    """Where a stream that lacks its last block would end, which only an array's header says."""
    return start - offset + layout.size if layout else None


def _is_padding(blob: bytes | mmap.mmap, start: int, stop: int) -> bool:
    return start == stop or (0 < start < stop and not _NOT_ZERO.search(blob, start, stop))


def _attempt(decode: Callable[[], bytes], header: Header, payload: bytes) -> Any:
    try:
        return _Decoded(header, payload, decode())
    except DamagedError:
        return Loss(header.start, header.start + header.size)


def _restored(results: Iterator[Piece | _Decoded], reader: Reader) -> Iterator[Piece]:
    for result in results:
        if not isinstance(result, _Decoded):
            yield result
            continue
        header, _, kept = result
        pieces = _with_copies(*result, reader) if header.copying else [kept]
        yield from pieces
        if not header.whole:
            reader.pass_over(header, kept)
        elif isinstance(whole := pieces[0], bytes) and len(pieces) == 1:
            reader.pass_over(header, whole)


def _with_copies(header: Header, payload: bytes, literals: bytes, reader: Reader) -> list[Piece]:
    """A lost block takes with it just the stretches that were copied from it."""
    try:
        copies = read_copy_list(header, payload)
        data = copies.restore(header, literals, reader.history.blocks)
    except DamagedError:
        return [Loss(header.start, header.start + header.size)]
    pieces: list[Piece] = []
    done = 0
    for start, stop in copies.gaps(reader.history.blocks):
        pieces += [data[done:start], Loss(header.start + start, header.start + stop)]
        done = stop
    return [piece for piece in (*pieces, data[done:]) if piece]


def _lost(start: int, stop: int | None) -> Task[Piece]:
    return Task(partial(Loss, start, stop), 0)


def _joined(pieces: Iterator[Piece]) -> Iterator[Piece]:
    """Merge losses that touch."""
    for is_known_loss, run in groupby(pieces, lambda p: isinstance(p, Loss) and p.stop is not None):
        if is_known_loss:
            losses: list[Any] = list(run)
            yield Loss(losses[0].start, losses[-1].stop)
        else:
            yield from run
