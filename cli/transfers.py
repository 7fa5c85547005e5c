"""The command's work on open files: compressing, decoding, recovering and comparing."""

import io
import mmap
import os
import shutil
import tempfile
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import BinaryIO

from mixcode.cli.options import Options
from mixcode.container.coding import Coding
from mixcode.container.header import MAGIC
from mixcode.container.progress import Progress
from mixcode.container.reader import Reader
from mixcode.container.recovery import Loss, salvage
from mixcode.container.writer import ByteWriter
from mixcode.errors import DamagedError

_CHUNK = 1 << 20


class Transfer:
    """The work on one file. `coding` is None unless that is to compress it."""

    def __init__(self, options: Options, coding: Coding | None) -> None:
        self.progress = Progress()
        self._options = options
        self._coding = coding

    def convert(self, source: BinaryIO, output: BinaryIO, warn: Callable[[str], None]) -> None:
        if self._coding:
            self._compress(source, output, self._coding)
        elif self._options.mode == "recover":
            self._recover(source, output, warn)
        else:
            self._decompress(source, output)

    def test(self, source: BinaryIO) -> None:
        deque(self._reader().read(source, arrays=True), maxlen=0)

    def decodes_to(self, packed: BinaryIO, plain: BinaryIO) -> bool:
        blocks = self._reader().read(packed)
        return all(plain.read(len(data)) == data for data in blocks) and not plain.read(1)

    def poll(self) -> tuple[int, float | None]:
        """The input that is done, and the ratio so far."""
        plain, packed = self.progress.sizes()
        return plain if self._coding else packed, packed / plain if plain else None

    def summary(self) -> str:
        plain, packed = self.progress.sizes()
        return f"{packed:,} / {plain:,} bytes" + (f" = {packed / plain:.3f}" if plain else "")

    def _reader(self) -> Reader:
        given = self._options
        reader = Reader(given.model, given.threads, None, given.memory_limit, given.max_output)
        self.progress = reader.progress
        return reader

    def _compress(self, source: BinaryIO, output: BinaryIO, coding: Coding) -> None:
        given = self._options
        writer = ByteWriter(output.write, coding, given.threads, None, given.memory_limit)
        self.progress = writer.blocks.progress
        while chunk := source.read(_CHUNK):
            writer.write(chunk)
        writer.finish()

    def _decompress(self, source: BinaryIO, output: BinaryIO) -> None:
        start = source.read(len(MAGIC))
        if self._options.force and self._options.stdout and start != MAGIC:
            output.write(start)  # as xz -dcf does, so that it can stand in for cat
            shutil.copyfileobj(source, output)
            return
        for data in self._reader().read(_Rejoined(start, source)):
            output.write(data)
            output.flush()

    def _recover(self, source: BinaryIO, output: BinaryIO, warn: Callable[[str], None]) -> None:
        saved, whole = 0, True
        with _mapped(source) as blob:
            for piece in salvage(blob, self._reader()):
                if isinstance(piece, Loss):
                    whole = False
                    warn(_describe(piece))
                else:
                    saved += output.write(piece)
        if not (whole or saved):
            raise DamagedError("no block is intact")


class _Rejoined:
    """A file with its first bytes put back."""

    def __init__(self, start: bytes, rest: BinaryIO) -> None:
        self._start, self._rest = io.BytesIO(start), rest
        self.seekable = rest.seekable  # tells a reader that it need never wait for input

    def read(self, size: int, /) -> bytes:
        return self._start.read(size) or self._rest.read(size)


@contextmanager
def _mapped(file: BinaryIO) -> Iterator[bytes | mmap.mmap]:
    with ExitStack() as stack:
        if not os.fstat(file.fileno()).st_size or not file.seekable():
            spool = stack.enter_context(tempfile.TemporaryFile())
            shutil.copyfileobj(file, spool)
            spool.flush()
            file = spool
        if not os.fstat(file.fileno()).st_size:
            yield b""
        else:
            yield stack.enter_context(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))


def _describe(loss: Loss) -> str:
    if loss.stop is None:
        return f"lost an unknown number of bytes from byte {loss.start}"
    return f"lost bytes {loss.start}-{loss.stop - 1} ({loss.stop - loss.start} bytes)"
