"""Saving the intact blocks of a damaged file."""

import mmap
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

from mixcode.container import wire
from mixcode.container.header import MAGIC, Header, read_header
from mixcode.container.reader import Reader
from mixcode.container.workers import Task
from mixcode.errors import DamagedError, TruncatedError


@dataclass(frozen=True)
class Loss:
    """Bytes `start:stop` of the original are missing.

    If `stop` is None their number is unknown, and later places are counted as if it were zero.
    """

    start: int
    stop: int | None


def recover(
    blob: bytes | mmap.mmap,
    model: Any = None,
    *,
    threads: int | None = None,
    memory_limit: int | None = None,
    max_output: int | None = None,
) -> Iterator[bytes | Loss]:
    """Yield, in order, the bytes of every intact block and a `Loss` for what lies between."""
    reader = Reader(model, threads, None, memory_limit, max_output)
    return salvage(blob, reader)


def salvage(blob: bytes | mmap.mmap, reader: Reader) -> Iterator[bytes | Loss]:
    return _joined(reader.workers().map(_tasks(blob, reader)))


def _tasks(blob: bytes | mmap.mmap, reader: Reader) -> Iterator[Task[bytes | Loss]]:
    start = 0  # in the original, of what is yet to be accounted for
    offset = 0  # the same within its stream: 0 between streams
    position = 0  # in the file, where the next header should be
    output = 0
    for found, header in _headers(blob):
        if header.offset < offset or (found != position and not offset and not header.offset):
            yield _lost(start, None)  # the end of a stream, or what may have been a whole one
            offset = 0
        if header.offset > offset:
            yield _lost(start, start + header.offset - offset)
            start += header.offset - offset
        reader.limits.check(header, output)
        position = found + header.length + header.payload_size
        task = reader.task(header, blob[found + header.length : position])
        loss = Loss(start, start + header.size)
        yield Task(partial(_attempt, task.run, loss), task.memory, task.final)
        start, output = start + header.size, output + header.size
        offset = 0 if header.last else header.offset + header.size
    if offset or position < len(blob) or not position:
        yield _lost(start, None)


def _headers(blob: bytes | mmap.mmap) -> Iterator[tuple[int, Header]]:
    """Every sound header and its place. Payloads are searched too: damage may have cut one."""
    position = 0
    while (position := blob.find(MAGIC, position)) >= 0:
        try:
            header = read_header(wire.Cursor(blob, position))
        except (DamagedError, TruncatedError):
            header = None
        if header:
            yield position, header
        position += header.length if header else 1


def _attempt(decode: Callable[[], bytes], loss: Loss) -> bytes | Loss:
    try:
        return decode()
    except DamagedError:
        return loss


def _lost(start: int, stop: int | None) -> Task[bytes | Loss]:
    return Task(partial(Loss, start, stop), 0)


def _joined(pieces: Iterator[bytes | Loss]) -> Iterator[bytes | Loss]:
    """Merge losses that touch."""
    held: Loss | None = None
    for piece in pieces:
        if isinstance(piece, Loss) and held and held.stop is not None and piece.stop is not None:
            held = Loss(held.start, piece.stop)
            continue
        if held:
            yield held
        held = piece if isinstance(piece, Loss) else None
        if not held:
            yield piece
    if held:
        yield held
