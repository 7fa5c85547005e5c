"""Where deflate streams begin: in zip and its kin, gzip, and whatever holds zlib's."""

import struct
import zlib

from mixcode.models.file.planning.scanning import Scanner
from mixcode.models.file.v2.node import Node

_DEFLATED, _ENCRYPTED = 8, 1
_EXTRA, _TEXTS, _CHECKED = 4, (8, 16), 2  # gzip's flags
_TASTE = 1024


def in_zip(scanner: Scanner, place: int) -> list[Node]:
    flags, method, name, extra = struct.unpack("<6xHH16xHH", scanner.peek(place, 30))
    if method != _DEFLATED or flags & _ENCRYPTED:
        return []
    return _deflate(scanner, place, place + 30 + name + extra, (6, 9, 2, 0)[flags >> 1 & 3])


def in_gzip(scanner: Scanner, place: int) -> list[Node]:
    flags, effort, extra = struct.unpack("<3xB4xBxH", scanner.peek(place, 12))
    start = place + 10 + (2 + extra if flags & _EXTRA else 0)
    for flag in _TEXTS:
        start += scanner.peek(start, 4096).find(0) + 1 if flags & flag else 0
    return _deflate(scanner, place, start + (flags & _CHECKED), {2: 9, 4: 1}.get(effort, 6))


def in_zlib(scanner: Scanner, place: int) -> list[Node]:
    hint = zlib_hint(scanner.peek(place, 2))
    return _deflate(scanner, place, place + 2, *hint) if hint else []


def zlib_hint(header: bytes) -> tuple[int, int] | None:
    method, flags = header.ljust(2)
    sound = method & 0x8F == _DEFLATED and not (method << 8 | flags) % 31
    return ((1, 5, 6, 9)[flags >> 6], 256 << (method >> 4)) if sound else None


def _deflate(scanner: Scanner, origin: int, start: int, level: int, window: int = 0) -> list[Node]:
    """Most signatures in other data are chance, which zlib shows before our code is loaded."""
    try:
        taster = zlib.decompressobj(-zlib.MAX_WBITS)
        taster.decompress(taste := scanner.peek(start, _TASTE), 16 * _TASTE)
    except zlib.error:
        return []
    if taster.eof and len(taste) - len(taster.unused_data) < 32:
        return []
    from mixcode.models.file.planning.inflating import Stream

    return Stream(scanner.inner(), (level, window)).begin(scanner, origin, start)
