"""The command's work on open files: compressing, decoding, recovering and comparing."""

import os
from collections import deque
from collections.abc import Callable, Iterator
from types import SimpleNamespace
from typing import BinaryIO

from numpy.lib.format import MAGIC_PREFIX

from mixcode.cli.options import Options
from mixcode.container.format.brief import RECORD_MAGIC
from mixcode.container.format.header import MAGIC, Header, read_header
from mixcode.container.format.wire import Rejoined, Source
from mixcode.container.naming.coding import Coding
from mixcode.container.npy_output import as_npy
from mixcode.container.pipeline.progress import Progress
from mixcode.container.pipeline.reader import Reader
from mixcode.container.pipeline.writer import BlockWriter, ByteWriter
from mixcode.errors import ArgumentError, MixcodeError

_CHUNK = 1 << 20


class Transfer:
    """The work on one file. `coding` is None unless that is to compress it."""

    def __init__(self, options: Options, coding: Coding | None) -> None:
        self._options, self._coding, self.progress = options, coding, Progress()
        self._resources = options.threads, None, options.memory_limit

    def convert(
        self, source: BinaryIO, output: BinaryIO, name: str | None, warn: Callable[[str], None]
    ) -> None:
        """`name` is the output's, if it has one."""
        if self._coding and self._options.table:
            from mixcode.cli import tables

            def write(data: bytes) -> int:
                self.progress.add(0, len(data))
                return output.write(data)

            tables.compress(source, SimpleNamespace(write=write), self._options)
            self.progress.add(os.fstat(source.fileno()).st_size, 0)
        elif self._coding and self._options.bounded:
            self._compress_npy(source, output, self._coding)
        elif self._coding:
            writer = ByteWriter(output.write, self._coding, *self._resources)
            self.progress = writer.blocks.progress
            while chunk := source.read(_CHUNK):
                writer.write(chunk)
            writer.finish()
        elif self._options.mode == "recover":
            from mixcode.cli.recovering import recover

            recover(source, output, name, self._reader(), warn)
        else:
            self.decompress(source, output, name)

    def decompress(self, source: BinaryIO, output: BinaryIO | None, name: str | None) -> None:
        """With no output, only check."""
        taken = bytearray(start := source.read(len(MAGIC)))

        def read(size: int) -> bytes:
            taken.extend(data := source.read(size))
            return data

        header = read_header(SimpleNamespace(read=read), start) if start == MAGIC else None
        whole = Rejoined(bytes(taken), source)
        ours = header or (self._options.trained and start.startswith(RECORD_MAGIC))
        if header and header.rows is not None:
            self._decompress_table(whole, output, name)
            written = output.tell() if output and output.seekable() else 0
            self.progress.add(written, os.fstat(source.fileno()).st_size)
        elif self._options.in_set:
            raise ArgumentError("is not a table")
        elif output is None:
            deque(self._reader().read_announced(whole), maxlen=0)
        elif self._options.force and self._options.stdout and not ours:
            # As xz -dcf does, so that it can stand in for cat.
            output.writelines(iter(lambda: whole.read(_CHUNK) or b"", b""))
        else:
            for data in as_npy(self._pieces(whole)):
                output.write(data)
                output.flush()

    def verify(self, source: BinaryIO, output: BinaryIO) -> None:
        """Sync the output, and compare it with the input by decoding."""
        output.flush()
        os.fsync(output.fileno())
        source.seek(0)
        output.seek(0)
        packed, plain = (output, source) if self._coding else (source, output)
        blocks = as_npy(self._pieces(packed))
        if any(plain.read(len(data)) != data for data in blocks) or plain.read(1):
            raise MixcodeError("the output and the input do not agree; the input is kept")

    def poll(self) -> tuple[int, float | None]:
        """The input that is done, and the ratio so far."""
        plain, packed = self.progress.sizes()
        return plain if self._coding else packed, packed / plain if plain else None

    def summary(self) -> str:
        plain, packed = self.progress.sizes()
        return f"{packed:,} / {plain:,} bytes" + (f" = {packed / plain:.3f}" if plain else "")

    def _reader(self) -> Reader:
        options = self._options
        reader = Reader(options.model, *self._resources, options.max_output, options.given)
        self.progress = reader.progress
        return reader

    def _compress_npy(self, source: BinaryIO, output: BinaryIO, coding: Coding) -> None:
        from mixcode.container.arrays.writing import compress_npy

        if (start := source.read(len(MAGIC_PREFIX))) != MAGIC_PREFIX:
            raise ArgumentError("is not a .npy file, which --max-error and --relative-error need")
        writer = BlockWriter(output.write, coding, *self._resources)
        self.progress = writer.progress
        compress_npy(Rejoined(start, source), writer, coding)

    def _decompress_table(self, source: Source, output: BinaryIO | None, name: str | None) -> None:
        from mixcode.cli import tables
        from mixcode.tables.reading import TableReader

        reader = TableReader(SimpleNamespace(read=source.read), self._reader())  # as a pipe
        if output is None:
            deque(reader, maxlen=0)
        elif self._options.remove:
            raise ArgumentError("a table keeps its values and not its bytes: omit --rm")
        else:
            tables.write(reader, output, name)

    def _pieces(self, source: Source) -> Iterator[bytes | Header]:
        for piece in self._reader().read_announced(source):
            if isinstance(piece, Header) and piece.note and self._options.remove:
                raise ArgumentError("a .npy file cannot keep the array's note: omit --rm")
            if isinstance(piece, Header) and piece.masking:
                raise ArgumentError("a .npy file cannot keep a mask: use mixcode.decompress_array")
            yield piece
