"""Saving the intact blocks of a damaged or unfinished table."""

from collections.abc import Callable, Iterator
from types import SimpleNamespace
from typing import Any

from mixcode.container.format.header import MAGIC
from mixcode.container.pipeline.reader import Reader
from mixcode.container.pipeline.recovery import Search
from mixcode.errors import DamagedError, FormatError, TruncatedError, VersionError
from mixcode.tables.reading import TableReader, as_batch, held_bytes


class SalvagingReader(TableReader):
    """Leaves out the rows of lost blocks."""

    def __init__(self, blob: Any, reader: Reader, warn: Callable[[str], None]) -> None:
        # As a buffer, a map would be copied.
        file = blob if isinstance(blob, bytes) else SimpleNamespace(read=blob.read, seek=blob.seek)
        try:
            super().__init__(file, reader)
        except VersionError:
            raise
        except FormatError as error:
            raise DamagedError(f"the table's schema is lost, and so all rows: {error}") from error
        self._blob, self._warn = blob, warn

    def __iter__(self) -> Iterator[Any]:
        headers = ((each, place + each.length) for each, place in Search(self._blob).headers())
        (previous, _), lost = next(headers), False
        rows = output = given = 0
        for header, place in headers:
            gap = header.offset - previous.offset - previous.size
            linked = header.link == previous.next_link
            if previous.last or header.rows is None or gap < 0 or not (gap or linked):
                self._warn("left out the rest of the file, which is not part of its first table")
                return
            previous = header
            if gap:
                lost = True
                self._warn(f"lost an unknown number of rows before row {rows} of the output")
            if not header.size:
                continue
            try:
                if self._blob.find(MAGIC, place, place + header.payload_size) >= 0:
                    raise DamagedError("the block is cut short")  # a payload never holds the magic
                self._limits.check(header, 0)
                task, output = self._task((header, self._file, place), output)
                arrays = task.run()
            except (DamagedError, TruncatedError):
                lost = True
                self._warn(f"lost {header.rows} rows before row {rows} of the output")
                continue
            rows += header.rows
            self._limits.check_output(given := given + held_bytes(arrays))
            yield as_batch(arrays, self.schema, range(header.rows))
        if not previous.last:
            self._warn(f"the table is unfinished: any rows after the {rows} saved are lost")
        if not rows and (lost or not previous.last):
            raise DamagedError("no block is intact")
