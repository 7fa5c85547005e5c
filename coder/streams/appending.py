"""The check before appending: new data behind a torn end could not be read."""

import os
import sys
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any, BinaryIO

from mixcode import errors
from mixcode.container.buffers import write_all
from mixcode.container.format.header import MAGIC, Header, pack_header, read_header
from mixcode.container.format.wire import is_seekable, read_exactly, read_up_to
from mixcode.container.given import check_reference
from mixcode.container.pipeline.reader import Reader, check_bytes
from mixcode.container.pipeline.walk import Walk, skip

Placed = tuple[Header, int]  # with its payload's position
_STEP = 1 << 14


def hold(file: BinaryIO, release: bool = False) -> bool:
    """Mark a file as being written until it is closed. False if another writer has done so."""
    if sys.platform != "win32":
        import fcntl

        try:
            fcntl.flock(file, fcntl.LOCK_UN if release else fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError as error:  # some file systems have no locks
            return not isinstance(error, BlockingIOError)
    return True


def prepare_append(file: BinaryIO, reader: Reader, held: bool) -> None:
    """Go to the file's end. A stream that stops at a flush is ended, and a torn one refused."""
    name: Any = getattr(file, "name", None)
    named, end = isinstance(name, str | bytes | os.PathLike) and os.path.isfile(name), b""
    if hasattr(file, "readable") and file.readable() and is_seekable(file):
        end = _checked_end(file, reader)
        file.seek(0, os.SEEK_END)
    elif named:
        file.flush()
        with open(name, "rb") as readable:  # `file` was opened for appending alone
            end = _checked_end(readable, reader)
    if end and named and not held:
        with open(name, "rb") as other:  # the caller's own file is not ours to lock
            if not hold(other):
                raise errors.ArgumentError("cannot append: another writer still has the file open")
    if end:
        write_all(file, end)
        file.flush()


def _checked_end(file: BinaryIO, reader: Reader) -> bytes:
    """What the file lacks to be whole."""
    try:
        if file.seek(0, os.SEEK_END):
            try:
                _check_last_block(file, reader)
            except errors.TruncatedError:
                return _end_after_flush(file, reader)
    except errors.VersionError as error:
        raise errors.VersionError(f"cannot append: {error}") from error
    except errors.FormatError as error:
        cause = f"cannot append, because the new data would be unreadable: {error}"
        raise type(error)(f"{cause}. `mixcode --recover` saves what is intact") from error
    return b""


def _check_last_block(file: BinaryIO, reader: Reader) -> None:
    """A crash can leave a file of the right length whose last sectors were never written."""
    last, position = _last_block(file)
    check_bytes(last)
    check_reference(last, reader.given)  # a reader has only one for the whole file
    with suppress(errors.MissingModelError, errors.VersionError, errors.LimitError):
        _decode(file, [(last, position)], reader)


def _end_after_flush(file: BinaryIO, reader: Reader) -> bytes:
    """The last block of a stream whose writer died after a flush, once that flush verifies."""
    size = file.seek(0, os.SEEK_END)
    run: list[Placed] = []
    file.seek(0)
    for header, position in _placed(file, Walk()):
        run = run if header.carried else []
        run.append((header, position))
        if file.tell() >= size:
            break
    if not (last := run[-1][0]).flushed:
        raise errors.TruncatedError("the file is truncated: its last block is missing")
    _decode(file, run, reader)
    return pack_header(Header(0, offset=last.offset + last.size, link=last.next_link, last=True))


def _decode(file: BinaryIO, run: list[Placed], reader: Reader) -> None:
    reader = Reader(reader.model if run[0][0].digest is not None else None, given=reader.given)
    for header, position in run:
        file.seek(position)
        reader.task(header, read_exactly(file, header.payload_size)).run()


def _last_block(file: BinaryIO) -> Placed:
    """At a cost that does not grow with the file."""
    file.seek(0)
    if first := Walk().next(file):
        check_bytes(first)
    # The last block must begin where the one before it ends, or it may lie within a torn one.
    for position in islice(_magics_from_the_end(file), 1, 2):
        with suppress(errors.FormatError, errors.LimitError):  # a payload's magic, by chance
            file.seek(position)
            if header := read_header(file):
                skip(file, header.payload_size)
                if found := deque(_placed(file, Walk(header)), maxlen=1):
                    return found[0]
    file.seek(0)
    return deque(_placed(file, Walk()), maxlen=1)[0]  # this walk refuses a file without blocks


def _placed(file: BinaryIO, walk: Walk) -> Iterator[Placed]:
    return ((header, file.tell() - header.payload_size) for header in walk.headers(file))


def _magics_from_the_end(file: BinaryIO) -> Iterator[int]:
    for stop in range(file.seek(0, os.SEEK_END), 0, -_STEP):
        file.seek(start := max(stop - _STEP, 0))
        piece = read_up_to(file, stop - start + len(MAGIC) - 1)
        place = len(piece)
        while (place := piece.rfind(MAGIC, 0, place)) >= 0:
            yield start + place
