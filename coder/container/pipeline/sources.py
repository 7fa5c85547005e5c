"""The blocks of a buffer or a file, each of whose payloads is fetched only if it is wanted."""

import io
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, BinaryIO

from mixcode.container.buffers import as_bytes, is_file
from mixcode.container.format import wire
from mixcode.container.format.header import Header
from mixcode.container.pipeline.limits import Limits
from mixcode.container.pipeline.walk import Walk, skip

# A header, and what gives its payload.
Located = tuple[Header, Callable[[], bytes | memoryview]]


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
    """Leaves the file where it was, which is at its end."""
    end = file.tell()
    file.seek(position)
    payload = wire.read_exactly(file, size)
    file.seek(end)
    return payload
