"""The order of blocks and streams: the one rule that every reader follows."""

import io
from collections.abc import Iterator
from dataclasses import dataclass
from typing import BinaryIO

from mixcode.container.format import wire
from mixcode.container.format.brief import SHORTEST_HEADER, read_any_header
from mixcode.container.format.header import Header
from mixcode.container.pipeline.limits import Limits
from mixcode.errors import DamagedError, ForeignError, TruncatedError

Block = tuple[Header, bytes]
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
            first = wire.read_up_to(rest, 1)
            self.pending, rest = (
                (rest, None) if first == PENDING else (None, wire.Rejoined(first, rest))
            )
        try:
            header = None if rest is None else read_any_header(rest, previous)
        except ForeignError:
            if previous is None:
                raise
            what = "foreign bytes follow its end" if previous.last else "a block is not in place"
            raise DamagedError(f"the file is damaged: {what}") from None
        if header is None:
            if previous is None:
                raise TruncatedError("the file is empty; even no data compress to a few bytes")
            if not previous.may_end_file:
                raise TruncatedError("the file is truncated: its last block is missing")
            self.padding += zeros
            return None
        if not _follows(header, previous):
            raise DamagedError("the file is damaged: blocks are missing or out of order")
        header.start, header.grown = self.start, header.growth + (previous.grown if previous else 0)
        self.previous, self.start = header, self.start + header.size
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
