"""The check before appending: new data behind a torn end could not be read."""

import os
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any, BinaryIO

from mixcode.container.format.header import MAGIC, Header, read_header
from mixcode.container.format.wire import read_exactly, read_up_to
from mixcode.container.pipeline.reader import Reader, check_bytes
from mixcode.container.pipeline.walk import Walk, skip
from mixcode.errors import FormatError, LimitError, MissingModelError, VersionError

_STEP = 1 << 14


def prepare_append(file: BinaryIO, model: Any) -> None:
    """Refuse a file that does not end with a whole stream, and go to the end of one that does."""
    name = getattr(file, "name", None)
    if _can(file, "readable") and _can(file, "seekable"):
        _check_end(file, model)
        file.seek(0, os.SEEK_END)
    elif isinstance(name, str | bytes | os.PathLike) and os.path.isfile(name):
        file.flush()
        with open(name, "rb") as readable:  # `file` was opened for appending alone
            _check_end(readable, model)


def _can(file: BinaryIO, ability: str) -> bool:
    return hasattr(file, ability) and bool(getattr(file, ability)())


def _check_end(file: BinaryIO, model: Any) -> None:
    if not file.seek(0, os.SEEK_END):
        return
    try:
        last, position = _last_block(file)
        check_bytes(last)
        # A crash can leave a file of the right length whose last sectors were never written.
        file.seek(position)
        supplied = model if last.digest is not None else None
        with suppress(MissingModelError, VersionError, LimitError):
            Reader(supplied).task(last, read_exactly(file, last.payload_size)).run()
    except VersionError as error:
        raise VersionError(f"cannot append: {error}") from error
    except FormatError as error:
        raise type(error)(
            f"cannot append, because the new data would be unreadable: {error}. "
            "`mixcode --recover` saves what is intact"
        ) from error


def _last_block(file: BinaryIO) -> tuple[Header, int]:
    """Its header and its payload's position, at a cost that does not grow with the file."""
    file.seek(0)
    if first := Walk().next(file):
        check_bytes(first)
    # The last block must begin where the one before it ends, or it may lie within a torn one.
    for position in islice(_magics_from_the_end(file), 1, 2):
        with suppress(FormatError, LimitError):  # a payload may hold the magic by chance
            file.seek(position)
            if header := read_header(file):
                skip(file, header.payload_size)
                if found := _walk_to_the_end(file, Walk(header)):
                    return found
    file.seek(0)
    found = _walk_to_the_end(file, Walk())
    assert found  # a walk from the start refuses a file without blocks
    return found


def _walk_to_the_end(file: BinaryIO, walk: Walk) -> tuple[Header, int] | None:
    found = None
    while header := walk.next(file):
        found = header, file.tell()
        skip(file, header.payload_size)
    return found


def _magics_from_the_end(file: BinaryIO) -> Iterator[int]:
    for stop in range(file.seek(0, os.SEEK_END), 0, -_STEP):
        file.seek(start := max(stop - _STEP, 0))
        piece = read_up_to(file, stop - start + len(MAGIC) - 1)
        place = len(piece)
        while (place := piece.rfind(MAGIC, 0, place)) >= 0:
            yield start + place
