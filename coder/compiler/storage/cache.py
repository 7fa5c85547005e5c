"""The disk cache: bytes under a key. Files appear by rename and carry a checksum, so processes need
no lock and a damaged file is only compiled again. What they hold is run, so nothing is used that
another user could have written."""

import contextlib
import os
import stat
import sys
import time
import zlib
from pathlib import Path

MAX_BYTES = 64 << 20
_DAY = 24 * 60 * 60
LONGEST_UNUSED = 60 * _DAY
_SUFFIX = ".mixcode"


def read(key: str) -> bytes | None:
    for folder in _folders():
        with contextlib.suppress(OSError):
            if _is_trusted(folder.stat()) and (body := _read_file(folder, key)):
                return body
    return None


def write(key: str, body: bytes) -> Path | None:
    """Gives the folder. With nowhere to write, every run compiles."""
    for folder in _folders():
        with contextlib.suppress(OSError):
            folder.mkdir(0o755, parents=True, exist_ok=True)
            if _is_trusted(folder.stat()):
                write_whole(folder / (key + _SUFFIX), _checksum(key, body) + body)
                _trim(folder)
                return folder
    return None


def _folders() -> list[Path]:
    """Where Numba would cache: as told, else beside the source, else in the user's cache."""
    if told := os.environ.get("NUMBA_CACHE_DIR"):  # several users may be told the same
        return [Path(told, "mixcode"), Path(told, f"mixcode-{_user()}")]
    user = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    return [Path(__file__).with_name("__pycache__") / "mixcode", Path(user, "mixcode")]


def _user() -> int:
    return 0 if sys.platform == "win32" else os.geteuid()


def _is_trusted(status: os.stat_result) -> bool:
    """Root counts as this user, so that an image can be built by one and run by the other."""
    shared = status.st_mode & (stat.S_IWGRP | stat.S_IWOTH)
    return sys.platform == "win32" or (status.st_uid in (0, _user()) and not shared)


def _checksum(key: str, body: bytes) -> bytes:
    return zlib.crc32(body, zlib.crc32(key.encode())).to_bytes(4)


def _read_file(folder: Path, key: str) -> bytes | None:
    path = folder / (key + _SUFFIX)
    with path.open("rb") as file:
        status = os.fstat(file.fileno())  # of what was opened, whatever the path leads to by now
        checksum, body = file.read(4), file.read() if _is_trusted(status) else b""
    if status.st_mtime < time.time() - _DAY:
        with contextlib.suppress(OSError):
            os.utime(path)  # marks it as in use
    return body if checksum == _checksum(key, body) else None


def write_whole(path: Path, content: bytes) -> None:
    """Another process may be writing the same, or looking for it."""
    temporary = path.with_name(os.urandom(8).hex() + _SUFFIX)
    try:
        with open(temporary, "xb", opener=lambda name, flags: os.open(name, flags, 0o644)) as file:
            file.write(content)
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def _trim(folder: Path) -> None:
    """Keep the files that were used last."""
    files = []
    for path in folder.glob(f"*{_SUFFIX}"):
        with contextlib.suppress(OSError):  # another process is trimming too
            status = path.stat()
            files.append((status.st_mtime, status.st_size, path))
    room, oldest = MAX_BYTES, time.time() - LONGEST_UNUSED
    for used, size, path in sorted(files, reverse=True):
        room -= size
        if room < 0 or used < oldest:
            with contextlib.suppress(OSError):
                path.unlink()
