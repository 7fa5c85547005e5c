"""The check before appending: new data behind a torn end could not be read."""

import os
from collections import deque
from contextlib import suppress
from typing import Any, BinaryIO

from mixcode.container.description import describe_blocks
from mixcode.container.reader import Reader, check_bytes
from mixcode.errors import FormatError, LimitError, MissingModelError, VersionError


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
    file.seek(0)
    try:
        last = deque(describe_blocks(file), maxlen=1)[0].header
        check_bytes(last)
        # A crash can leave a file of the right length whose last sectors were never written.
        file.seek(-last.payload_size, os.SEEK_END)
        supplied = model if last.digest is not None else None
        with suppress(MissingModelError, VersionError, LimitError):
            Reader(supplied).task(last, file.read()).run()
    except FormatError as error:
        raise type(error)(
            f"cannot append, because the new data would be unreadable: {error}. "
            "`mixcode --recover` saves what is intact"
        ) from error
