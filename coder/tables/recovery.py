"""Saving the intact blocks of a damaged or unfinished table."""

from collections.abc import Callable, Iterator
from types import SimpleNamespace
from typing import Any

from mixcode.container.format.header import MAGIC, Header
from mixcode.container.pipeline.reader import Reader
from mixcode.container.pipeline.recovery import Search
from mixcode.errors import ArgumentError, DamagedError, FormatError, TruncatedError, VersionError
from mixcode.tables.files import Placed
from mixcode.tables.reading import TableReader, held_bytes


class SalvagingReader(TableReader):
    """Leaves out the rows of lost blocks."""

    def __init__(self, blob: Any, reader: Reader, warn: Callable[[str], None]) -> None:
        source = blob if isinstance(blob, bytes) else SimpleNamespace(read=blob.read)  # no copy
        try:
            super().__init__(source, reader)
        except VersionError:
            raise
        except FormatError as error:
            raise DamagedError(f"the table's schema is lost, and so all rows: {error}") from error
        self._blob, self._warn = blob, warn

    def __iter__(self) -> Iterator[Any]:
        file, previous, described, lost = self._files[0], Header(0, last=True), None, False
        rows = output = given = 0
        for header, place in Search(self._blob).headers():
            payload = self._blob[(start := place + header.length) : start + header.payload_size]
            gap = header.offset - previous.offset - previous.size
            if previous.last or gap < 0 or not (gap or header.link == previous.next_link):
                described = None  # it is another table's
            if gap if header.offset else not previous.last:
                lost = True
                self._warn(f"lost an unknown number of rows before row {rows} of the output")
            previous = header
            try:
                if MAGIC in payload:
                    raise DamagedError("the block is cut short")  # a payload never holds the magic
                self._limits.check(header, 0)
                described = described if header.offset else file.described(header, payload)
                if not (described and header.offset and header.size):
                    continue
                block = Placed(header, *described, file, 0, payload)
                task, output = self._task(block, output)
                batch = self._batch(block, task.run() if task else [], range(header.rows or 0))
            except (DamagedError, TruncatedError, ArgumentError):
                lost = True
                self._warn(f"lost {header.rows or 'some'} rows before row {rows} of the output")
                continue
            rows += len(batch)
            self._limits.check_output(given := given + held_bytes(batch.columns))
            yield batch
        if not previous.last:
            self._warn(f"the table is unfinished: any rows after the {rows} saved are lost")
        if not rows and (lost or not previous.last):
            raise DamagedError("no block is intact")
