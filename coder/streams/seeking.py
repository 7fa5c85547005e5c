"""A compressed file as a raw file of its original bytes, which can seek by blocks."""

import bisect
import io
import itertools
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, BinaryIO

from mixcode.container.format.wire import is_seekable
from mixcode.container.pipeline.limits import Limits
from mixcode.container.pipeline.reader import Reader, check_bytes, only_bytes
from mixcode.container.pipeline.walk import Block, Walk, visiting
from mixcode.errors import ArgumentError, TruncatedError

Mark = tuple[Walk, int]


class BlockIndex:
    """Where decoding can begin, found by stepping from header to header only as far as is asked.
    A run counts as one block."""

    def __init__(self, file: BinaryIO, limits: Limits) -> None:
        self._file, self._limits = file, limits
        self._marks: list[Mark] = []
        self._end = Walk(), file.tell()  # after the last block seen

    def find(self, place: float) -> Mark:
        """A walk that stands before the block holding `place` or at the end, and its position."""
        if self._end[0].start <= place:
            with visiting(self._file, self._end[1]):
                headers = (walk := replace(self._end[0])).headers(self._file)
                while walk.start <= place and (header := next(headers, None)):
                    check_bytes(header)
                    if not header.carried or not self._marks:
                        self._marks.append(self._end)
                    self._end = replace(walk), self._file.tell()
        found = bisect.bisect_right(self._marks, place, key=lambda mark: mark[0].start)
        walk, position = self._marks[found - 1] if place < self._end[0].start else self._end
        return replace(walk), position

    def revisit(self, place: int) -> list[Block]:
        walk, position = self.find(place)
        with visiting(self._file, position):
            blocks = walk.blocks(self._file, self._limits)
            run = [next(blocks)]
            if run[0][0].carried is not None:
                run += itertools.takewhile(lambda block: block[0].carried, blocks)
        return run


class RawReader(io.RawIOBase):
    def __init__(self, file: BinaryIO, reader: Reader) -> None:
        self._file, self._reader = file, reader
        self._index = BlockIndex(file, reader.limits) if is_seekable(file) else None
        reader.revisit = self._index.revisit if self._index else None
        self._blocks: Iterator[bytes] | None = reader.read(file)  # None: resume at `_place`
        self._failure: BaseException | None = None
        self._block, self._start = memoryview(b""), 0  # the last one decoded, and its place
        self._place = 0
        self.ends_at_a_cut = False  # where it would raise

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return self._index is not None

    def tell(self) -> int:
        return self._place

    def readinto(self, buffer: Any) -> int:
        try:
            piece = self._piece(len(buffer))
        except TruncatedError:
            if self.ends_at_a_cut:
                return 0
            raise
        buffer[: len(piece)] = piece
        return len(piece)

    def readall(self) -> bytes:
        output = io.BytesIO()
        while piece := self._piece(None):
            output.write(piece)
        return output.getvalue()

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        if self._index is None:
            raise io.UnsupportedOperation("the compressed file cannot seek")
        if whence == io.SEEK_CUR:
            offset += self._place
        elif whence == io.SEEK_END:
            offset += self._index.find(float("inf"))[0].start
        elif whence != io.SEEK_SET:
            raise ArgumentError(f"whence must be 0, 1 or 2, not {whence!r}")
        offset = max(offset, 0)
        if not self._start <= offset <= self._start + len(self._block):
            self._blocks = None
            walk, position = self._index.find(offset)
            self._file.seek(position)
            if walk.next(self._file) is None:
                offset = walk.start  # as in `lzma`, a place beyond the end is the end
            self._block, self._start = memoryview(b""), offset
        self._place = offset
        return offset

    def close(self) -> None:
        self._blocks, self._block = None, memoryview(b"")
        self._reader.history.blocks.clear()
        super().close()

    def _piece(self, size: int | None) -> memoryview:
        while self._place >= self._start + len(self._block) and self._advance():
            pass
        piece = self._block[self._place - self._start :][:size]
        self._place += len(piece)
        return piece

    def _advance(self) -> bool:
        if self._failure:
            raise self._failure  # a pipe cannot go back, and must not seem to have ended well
        try:
            if self._blocks is None and self._index:
                self._blocks = self._resume(self._index)
            block = next(self._blocks or iter(()), None)
        except BaseException as error:
            self._blocks, self._failure = None, None if self._index else error
            raise
        if block is not None:
            self._block, self._start = memoryview(block), self._start + len(self._block)
        return block is not None

    def _resume(self, index: BlockIndex) -> Iterator[bytes]:
        """Decode the block at `_place` alone, and read ahead only if the caller goes on."""
        walk, position = index.find(self._place)
        self._file.seek(position)
        self._block, self._start = memoryview(b""), walk.start
        blocks = only_bytes(walk.blocks(self._file, self._reader.limits))
        first = itertools.islice(blocks, 1)
        return itertools.chain(self._reader.decode(first), self._reader.decode(blocks))
