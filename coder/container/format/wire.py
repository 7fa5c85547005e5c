"""The smallest pieces of a header: numbers, byte strings and words."""

import errno
import io
from collections.abc import Iterable
from typing import Any, Literal, Protocol

from mixcode.errors import DamagedError, TruncatedError, VersionError

# Part of the format: a word is written as its place here, so words are only ever appended.
# The first 64 take one byte.
WORDS = (
    *("", "file", "bytes", "array", "coin", "uniform", "categorical", "gaussian", "laplace"),
    *("logistic", "student-t", "blend", "mixture", "two-part", "switching", "restart", "kt"),
    *("nml", "ctw", "best-tree", "programs", "network", "bayes-linear"),
    *("model", "models", "prior", "every", "theta", "size", "weights", "logits", "mean", "scale"),
    *("accuracy", "components", "depth", "max_bits", "dof", "rate", "order", "offset"),
    *("|b1", "|u1", "|i1", "<u2", "<i2", "<u4", "<i4", "<u8", "<i8", "<f2", "<f4", "<f8"),
    *("<c8", "<c16", "<M8[ns]", "fast-array", "fast-file", "byte-stream", "trained", "table"),
    *("language", "source", "revision", "digest", "HuggingFaceTB/SmolLM2-135M"),
    *("93efa2f097d58c2a74874c7e644dbc9b0cee75a2", "c83e3d3855057c82"),
    *("deflate", "picture", "rows", "chunks", "arm64", "jpeg", "markov"),
    *("byte-predictor", "geometric-mixture", "tensor"),
)
_PLACES = {word: place for place, word in enumerate(WORDS)}

MAX_NUMBER_BYTES = 19  # room for a 128-bit seed
_READ_SIZE = 1 << 24
_BYTES = [bytes([byte]) for byte in range(256)]


class Source(Protocol):
    """Anything to read bytes from."""

    def read(self, size: int, /) -> bytes | None: ...


class Cursor:
    """A buffer read as a file, without a copy of the whole."""

    def __init__(self, buffer: Any) -> None:
        self.buffer, self.position = buffer, 0

    def read(self, size: int, /) -> bytes:
        data = bytes(self.buffer[self.position : self.position + size])
        self.position += len(data)
        return data

    def tell(self) -> int:
        return self.position

    def seek(self, distance: int, whence: Literal[1]) -> None:
        self.position += distance

    def seekable(self) -> bool:
        return True


class Rejoined:
    """A source with its first bytes put back."""

    def __init__(self, start: bytes, rest: Source) -> None:
        self._start, self._rest = io.BytesIO(start), rest

    def read(self, size: int, /) -> bytes | None:
        return self._start.read(size) or self._rest.read(size)

    def seekable(self) -> bool:
        """Tells a reader that it need never wait for input."""
        return is_seekable(self._rest)


class Chain:
    """Pieces of bytes read as one file."""

    def __init__(self, pieces: Iterable[bytes]) -> None:
        self.position = 0
        self._pieces, self._piece = filter(None, pieces), io.BytesIO()

    def read(self, size: int, /) -> bytes:
        if not (data := self._piece.read(size)):
            self._piece = io.BytesIO(next(self._pieces, b""))
            data = self._piece.read(size)
        self.position += len(data)
        return data

    def rest_of_piece(self) -> bytes:
        return self._piece.read()


def is_seekable(file: object) -> bool:
    return hasattr(file, "seekable") and bool(file.seekable())


def read_up_to(source: Source, size: int) -> bytes:
    """Read `size` bytes or to the end, in pieces so that a false size allocates nothing."""
    pieces: list[bytes] = []
    while size and (piece := source.read(size if size < _READ_SIZE else _READ_SIZE)) != b"":
        if piece is None:  # which is not the end
            raise BlockingIOError(errno.EAGAIN, "a non-blocking file has no data ready")
        if len(piece) == size and not pieces:
            return piece
        pieces.append(piece)
        size -= len(piece)
    return b"".join(pieces)


def read_exactly(source: Source, size: int) -> bytes:
    if len(data := read_up_to(source, size)) < size:
        raise TruncatedError("the file is truncated: it ends inside a block")
    return data


def pack_number(number: int) -> bytes:
    packed = b""
    while number >= 0x80:
        packed += _BYTES[number & 0x7F | 0x80]
        number >>= 7
    return packed + _BYTES[number]


def read_number(source: Source) -> int:
    number = shift = 0
    while (byte := (source.read(1) or read_exactly(source, 1))[0]) >= 0x80:
        number |= byte - 0x80 << shift
        shift += 7
        if shift == 7 * MAX_NUMBER_BYTES:
            break
    else:
        if byte or not shift:  # each number has one spelling
            return number | byte << shift
    raise DamagedError("the file is damaged: a header holds a malformed number")


def pack_numbers(*numbers: int) -> bytes:
    return b"".join(map(pack_number, numbers))


def pack_signed(number: int) -> bytes:
    return pack_number(2 * number if number >= 0 else -2 * number - 1)


def read_signed(source: Source) -> int:
    half, negative = divmod(read_number(source), 2)
    return -half - 1 if negative else half


def pack_checksum(checksum: int) -> bytes:
    return checksum.to_bytes(4, "little")


def read_checksum(source: Source) -> int:
    return int.from_bytes(read_exactly(source, 4), "little")


def pack_string(data: bytes) -> bytes:
    return pack_number(len(data)) + data


def read_string(source: Source) -> bytes:
    return read_exactly(source, read_number(source))


def pack_word(word: str) -> bytes:
    if word in _PLACES:
        return pack_number(2 * _PLACES[word])
    text = word.encode(errors="surrogatepass")
    return pack_number(2 * len(text) + 1) + text


def read_word(source: Source) -> str:
    number, spelled = divmod(read_number(source), 2)
    if spelled:
        return read_exactly(source, number).decode(errors="surrogatepass")
    if number >= len(WORDS):
        raise VersionError("the file uses a word that needs a newer version of mixcode")
    return WORDS[number]
