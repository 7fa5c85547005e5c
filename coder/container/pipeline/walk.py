"""Finding a file's blocks, in the order of blocks and streams that every reader follows."""

import io
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any, BinaryIO

from mixcode.container.buffers import as_bytes, is_file
from mixcode.container.format import wire
from mixcode.container.format.brief import SHORTEST_HEADER, read_any_header
from mixcode.container.format.header import Header
from mixcode.container.pipeline.limits import Limits
from mixcode.errors import DamagedError, ForeignError, TruncatedError

Block = tuple[Header, bytes]
Located = tuple[Header, Callable[[], bytes | memoryview]]  # a payload is fetched only if wanted
PENDING = b"\xf6"  # the first byte of a table while it is being appended


@dataclass
class Walk:
    """Reads headers, and checks that each follows from the one before."""

    previous: Header | None = None
    start: int = 0  # of the next block's bytes, counted over all streams
    padding: int = 0  # zeros passed over after the ends of streams
    pending: wire.Source | None = None  # the rest of such a table, if the walk has ended at one

    def next(self, source: wire.Source) -> Header | None:
        """The next header; None at a proper end. After an error the walk is where it was."""
        previous = self.previous
        rest, zeros = _after_zeros(source) if previous and previous.last else (source, 0)
        if rest and previous and previous.last and previous.rows is not None:
            self.pending = rest if (first := wire.read_up_to(rest, 1)) == PENDING else None
            rest = None if self.pending else wire.Rejoined(first, rest)
        try:
            header = None if rest is None else read_any_header(rest, previous)
        except ForeignError:
            if previous is None:
                raise
            what = "foreign bytes follow its end" if previous.last else "a block is not in place"
            raise DamagedError(f"the file is damaged: {what}") from None
        if header:
            if not _follows(header, previous):
                raise DamagedError("the file is damaged: blocks are missing or out of order")
            header.grown = header.growth + (previous.grown if previous else 0)
            header.start, self.start, self.previous = self.start, self.start + header.size, header
        elif previous is None:
            raise TruncatedError("the file is empty; even no data compress to a few bytes")
        elif not previous.may_end_file:
            raise TruncatedError("the file is truncated: its last block is missing")
        self.padding += zeros
        return header

    def blocks(self, source: wire.Source, limits: Limits) -> Iterator[Block]:
        while header := self.next(source):
            limits.check(header, header.start)
            yield header, wire.read_exactly(source, header.payload_size)

    def headers(self, file: BinaryIO) -> Iterator[Header]:
        """Each once its payload has been passed over."""
        while header := self.next(file):
            skip(file, header.payload_size)
            yield header


def _after_zeros(source: wire.Source) -> tuple[wire.Source | None, int]:
    """Tapes and tar pad a file to whole records. Gives what follows, and the number of zeros."""
    zeros = 0
    while True:
        piece = wire.read_up_to(source, SHORTEST_HEADER)  # which cannot pass the end of one
        rest = piece.lstrip(b"\0")
        zeros += len(piece) - len(rest)
        if rest or not piece:
            return wire.Rejoined(rest, source) if rest else None, zeros


def _follows(header: Header, previous: Header | None) -> bool:
    if previous is None or previous.last:
        return header.offset == 0 and is_next_part(header, previous)
    expected = previous.offset + previous.size, previous.next_link, previous.layout
    alike = (header.rows is None) == (previous.rows is None)
    return alike and (header.offset, header.link, header.layout) == expected


def is_next_part(header: Header, previous: Header | None) -> bool:
    """Whether a stream may follow the one before, given that a masked array has several."""
    now = header.masking
    if previous is None or previous.may_end_file:
        return now is None or now.part == 0
    before = previous.masking
    if not (now and before and header.layout and previous.layout):
        return False
    expected = before.part + 1, before.parts, previous.layout.shape
    return (now.part, now.parts, header.layout.shape) == expected


def skip(file: BinaryIO, size: int) -> None:
    """Pass over a payload, and make sure that all of it is there."""
    if size > 1 and wire.is_seekable(file):
        file.seek(size - 1, io.SEEK_CUR)
        size = 1
    while size:
        size -= len(wire.read_exactly(file, min(size, 1 << 20)))


def locate(source: Any, limits: Limits) -> Iterable[Located]:
    """A list, with every header checked, unless the source can be read only once."""
    if type(source) is bytes:
        return _listed(io.BytesIO(source), limits, memoryview(source))
    if not is_file(source):
        view = memoryview(as_bytes(source))
        return _listed(wire.Cursor(view), limits, view)
    if wire.is_seekable(source):
        return _listed(source, limits, None)
    return ((header, partial(bytes, payload)) for header, payload in Walk().blocks(source, limits))


def _listed(file: Any, limits: Limits, view: memoryview | None) -> list[Located]:
    walk = Walk()
    blocks: list[Located] = []
    while header := walk.next(file):
        position, size = file.tell(), header.payload_size
        limits.check(header, header.start)
        if view is None:
            blocks.append((header, partial(_read_at, file, position, size)))
        else:
            blocks.append((header, view[position : position + size].toreadonly))
            if position + size == len(view) and header.may_end_file:
                break
        skip(file, size)
    return blocks


def _read_at(file: BinaryIO, position: int, size: int) -> bytes:
    with visiting(file, position):
        return wire.read_exactly(file, size)


@contextmanager
def visiting(file: BinaryIO, position: int) -> Iterator[None]:
    """Go to a position, and afterwards back."""
    before = file.tell()
    try:
        file.seek(position)
        yield
    finally:
        file.seek(before)
