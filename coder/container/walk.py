"""The order of blocks and streams: the one rule that every reader follows."""

import io
from collections.abc import Iterator
from dataclasses import dataclass
from typing import BinaryIO

from mixcode.container import wire
from mixcode.container.header import Header, read_header
from mixcode.container.limits import Limits
from mixcode.errors import DamagedError, ForeignError, TruncatedError

Block = tuple[Header, bytes]


@dataclass
class Walk:
    """Reads headers, and checks that each follows from the one before."""

    previous: Header | None = None
    start: int = 0  # of the next block's bytes, counted over all streams

    def next(self, source: wire.Source) -> Header | None:
        """The next header; None at a proper end. After an error the walk is where it was."""
        previous = self.previous
        try:
            header = read_header(source)
        except ForeignError:
            if previous is None:
                raise
            what = "foreign bytes follow its end" if previous.last else "a block is not in place"
            raise DamagedError(f"the file is damaged: {what}") from None
        if header is None:
            if previous is None:
                raise TruncatedError("the file is empty; even no data compress to a few bytes")
            if not previous.last:
                raise TruncatedError("the file is truncated: its last block is missing")
            return None
        if not _follows(header, previous):
            raise DamagedError("the file is damaged: blocks are missing or out of order")
        self.previous, self.start = header, self.start + header.size
        return header

    def blocks(self, source: wire.Source, limits: Limits) -> Iterator[Block]:
        while header := self.next(source):
            limits.check(header, self.start - header.size)
            yield header, wire.read_exactly(source, header.payload_size)


def _follows(header: Header, previous: Header | None) -> bool:
    if previous is None or previous.last:
        return header.offset == 0
    expected = previous.offset + previous.size, previous.next_link, previous.layout
    return (header.offset, header.link, header.layout) == expected


def is_seekable(file: object) -> bool:
    return hasattr(file, "seekable") and bool(file.seekable())


def skip(file: BinaryIO, size: int) -> None:
    """Pass over a payload, and make sure that all of it is there."""
    if size > 1 and is_seekable(file):
        file.seek(size - 1, io.SEEK_CUR)
        size = 1
    while size:
        size -= len(wire.read_exactly(file, min(size, 1 << 20)))
