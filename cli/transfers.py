"""The command's work on open files: compressing, decoding, recovering and comparing."""

import io
import mmap
import os
import shutil
import tempfile
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any, BinaryIO

from mixcode.cli.console import Console
from mixcode.cli.options import Options
from mixcode.container.coding import byte_coding
from mixcode.container.header import MAGIC, Header
from mixcode.container.reader import Reader, only_bytes
from mixcode.container.recovery import Loss, recover
from mixcode.container.walk import Block, Walk
from mixcode.container.wire import Source
from mixcode.container.writer import ByteWriter
from mixcode.errors import DamagedError

_CHUNK = 1 << 20


@dataclass
class Tally:
    """The sizes of the blocks of one file that are done."""

    label: str
    compressing: bool
    plain: int = 0
    packed: int = 0

    def count(self, header: Header) -> None:
        self.plain += header.size
        self.packed += header.length + header.payload_size

    def poll(self) -> tuple[int, float | None]:
        done = self.plain if self.compressing else self.packed
        return done, self.packed / self.plain if self.plain else None

    def __str__(self) -> str:
        ratio = f" = {self.packed / self.plain:.3f}" if self.plain else ""
        return f"{self.packed:,} / {self.plain:,} bytes{ratio}"


class Transfers:
    def __init__(self, options: Options, console: Console) -> None:
        self._options = options
        self._console = console
        compressing = options.mode == "compress"
        self._coding = byte_coding(options.level, options.model) if compressing else None
        self._reading: dict[str, Any] = {
            "model": options.model,
            "threads": options.threads,
            "memory_limit": options.memory_limit,
            "max_output": options.max_output,
        }
        self._tally = Tally("", compressing)

    def begin(self, label: str) -> Tally:
        self._tally = Tally(label, self._coding is not None)
        return self._tally

    def convert(self, source: BinaryIO, output: BinaryIO) -> None:
        if self._coding:
            options = self._options
            writer = ByteWriter(
                output.write, self._coding, options.threads, None, options.memory_limit
            )
            writer.blocks.on_block = self._tally.count
            while chunk := source.read(_CHUNK):
                writer.write(chunk)
            writer.finish()
        elif self._options.mode == "recover":
            self._recover(source, output)
        else:
            self._decompress(source, output)

    def test(self, source: BinaryIO) -> None:
        deque(self._decode(source, source.seekable(), arrays=True), maxlen=0)

    def decodes_to(self, packed: BinaryIO, plain: BinaryIO) -> bool:
        blocks = Reader(**self._reading).read(packed)
        return all(plain.read(len(data)) == data for data in blocks) and not plain.read(1)

    def _decompress(self, source: BinaryIO, output: BinaryIO) -> None:
        start = source.read(len(MAGIC))
        if self._options.force and self._options.stdout and start != MAGIC:
            output.write(start)  # as xz -dcf does, so that it can stand in for cat
            shutil.copyfileobj(source, output)
            return
        for data in self._decode(_Rejoined(start, source), source.seekable()):
            output.write(data)
            output.flush()

    def _decode(self, source: Source, seekable: bool, arrays: bool = False) -> Iterator[bytes]:
        reader = Reader(**self._reading)
        flying: deque[Header] = deque()

        def noted() -> Iterator[Block]:
            for header, payload in Walk().blocks(source, reader.limits):
                flying.append(header)
                yield header, payload

        for data in reader.decode(noted() if arrays else only_bytes(noted()), not seekable):
            self._tally.count(flying.popleft())
            yield data

    def _recover(self, source: BinaryIO, output: BinaryIO) -> None:
        whole = True
        with _mapped(source) as blob:
            self._tally.packed = len(blob)
            for piece in recover(blob, **self._reading):
                if isinstance(piece, Loss):
                    whole = False
                    self._console.warn(f"{self._tally.label}: {_describe(piece)}", least=-1)
                else:
                    self._tally.plain += output.write(piece)
        if not whole and not self._tally.plain:
            raise DamagedError("no block is intact")


class _Rejoined:
    """A file with its first bytes put back."""

    def __init__(self, start: bytes, rest: BinaryIO) -> None:
        self._start, self._rest = io.BytesIO(start), rest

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
