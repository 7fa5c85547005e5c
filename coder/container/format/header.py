"""The header in front of every block, in its full form."""

import functools
import io
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

import numpy as np
from zlib_ng.zlib_ng import crc32

from mixcode.container.format import dtypes, wire
from mixcode.container.format.array_spec import ArraySpec, Masking
from mixcode.container.format.dtypes import pack_dtype, pack_shape, read_dtype, read_shape
from mixcode.container.format.records import Record, pack_record, read_record
from mixcode.errors import DamagedError, ForeignError, LimitError, TruncatedError, VersionError

Value = TypeVar("Value")

MAGIC = b"\x89MIX"
VERSION = 1
MAX_FIELD_BYTES = 1 << 23
MAX_BLOCK_SIZE = 1 << 32
MAX_NOTE_BYTES = 1 << 20
MIB = 1 << 20
DIGEST_SIZE = 8  # of a reference, whose every use a checksum vouches for as well
_RESIDUE = crc32(bytes(4))  # the checksum of any bytes that end in their own


class Flag:
    """The seven that a lone block commonly has come first, to fit one byte."""

    LAST = 1 << 0
    CODED = 1 << 1
    BITS = 1 << 2
    SUPPLIED = 1 << 3
    MEMORY = 1 << 4
    ARRAY = 1 << 5
    LATER = 1 << 6
    FORTRAN = 1 << 7
    TRANSPOSED = 1 << 8
    FLUSHED = 1 << 9
    MASKED = 1 << 10
    NOTE = 1 << 11
    PLUG_IN = 1 << 12
    PART = 1 << 13
    KEPT = 1 << 14
    COPIES = 1 << 15
    CARRIED = 1 << 16
    TABLE = 1 << 17
    CONTENTS = 1 << 18
    GIVEN = 1 << 19
    EDITED = 1 << 20
    WHOLE = 1 << 21
    STACKED = 1 << 22
    NOT_OF_TABLES = ARRAY | BITS | KEPT | COPIES | CARRIED | SUPPLIED
    RESERVED = -1 << 23


@dataclass(slots=True)
class Copying:
    """A block that repeats earlier ones has a list of copies, and then only its literals."""

    list_size: int
    literals: int
    checksum: int = 0  # CRC-32 of the literals
    edited: bool = True  # the copies may differ from their sources, which 0.2's do not

    def pack(self) -> bytes:
        return wire.pack_numbers(self.list_size, self.literals) + wire.pack_checksum(self.checksum)


class Content(NamedTuple):
    """One kind of thing that a block's model found in it."""

    kind: str
    number: int
    size: int  # of the bytes that they stand for
    cost: int  # in the payload, to a few bytes


class Given(NamedTuple):
    """What names a reference."""

    size: int
    digest: bytes

    def __str__(self) -> str:
        return f"{self.size:,} bytes with SHA-256 {self.digest.hex()}..."


@dataclass(slots=True, eq=False)
class Header:
    """A writer fills it in as the block passes along."""

    size: int  # of the original bytes
    payload_size: int = 0
    checksum: int = 0  # CRC-32 of the original bytes
    offset: int = 0  # of the original bytes in their stream
    link: int = 0  # CRC-32 of the checksums of all earlier blocks
    last: bool = False
    flushed: bool = False  # the writer paused here, so a reader should not wait for more
    masked: bool = False
    record: Record | None = None  # None for a stored block
    bits: bool = False  # the model was given the bytes as bits
    digest: bytes | None = None  # not None when the reader must supply the model
    memory: int = 0  # MiB that the model said it needs
    layout: ArraySpec | None = None
    note: bytes = b""
    payload_checksum: int | None = None  # CRC-32, which tells damage from a changed plug-in
    kept: bool = False  # later blocks may copy from its literals
    whole: bool = False  # or rather from all its bytes
    copying: Copying | None = None
    carried: int | None = None  # in a run, the literals that its model has coded before
    rows: int | None = None  # in a table's block
    stacked: bool = False  # its columns of one type lie end to end
    growth: int = 0  # of the literals, as the model unwraps them
    contents: tuple[Content, ...] = ()
    given: Given | None = None
    length: int = 0  # of this header in its file, once that is known
    start: int = 0  # of the original bytes over all streams, likewise
    grown: int = 0  # the growth up to its end, likewise

    @property
    def literals(self) -> int:
        """The bytes that are coded or stored."""
        return self.copying.literals if self.copying else self.size

    @property
    def literal_checksum(self) -> int:
        return self.copying.checksum if self.copying else self.checksum

    @property
    def key(self) -> tuple[int, int]:
        """What names it as a source: its offset, and the checksum of what is kept."""
        return self.offset, self.checksum if self.whole else self.literal_checksum

    @property
    def list_size(self) -> int:
        return self.copying.list_size if self.copying else 0

    @property
    def symbol_shape(self) -> tuple[int, ...]:
        if self.layout:
            return self.layout.slab_shape(self.size)
        return (self.literals * 8 if self.bits else self.literals,)

    @property
    def count(self) -> int:
        """The number of symbols."""
        return math.prod(self.symbol_shape)

    @property
    def masking(self) -> Masking | None:
        return self.layout.masking if self.layout else None

    @property
    def may_end_file(self) -> bool:
        masking = self.masking
        return self.last and (masking is None or masking.part + 1 == masking.parts)

    @property
    def next_link(self) -> int:
        return crc32(wire.pack_checksum(self.checksum), self.link)

    def damage(self, fault: str, verdict: str = "damaged") -> DamagedError:
        place = f"the block of bytes {self.offset}:{self.offset + self.size}"
        return DamagedError(f"the file is {verdict}: {place} {fault}")


def pack_header(header: Header) -> bytes:
    if len(fields := _pack_fields(header)) > MAX_FIELD_BYTES:
        raise LimitError(f"the dtype, model and note need more than {MAX_FIELD_BYTES:,} bytes")
    return seal(fields)


def seal(fields: bytes, version: int = VERSION) -> bytes:
    """Frame a header's fields, in the way that every version of the format will."""
    body = MAGIC + version.to_bytes() + wire.pack_string(fields)
    return body + wire.pack_checksum(crc32(body))


def read_header(source: wire.Source, start: bytes = b"") -> Header | None:
    """Read and check one header, whose `start` was read already; None at the source's end."""
    start += wire.read_up_to(source, len(MAGIC) + 1 - len(start))
    if not start:
        return None
    if not MAGIC.startswith(start[: len(MAGIC)]):
        raise ForeignError("not a mixcode file")
    if len(start) <= len(MAGIC):
        raise TruncatedError("the file is truncated: it ends inside a block")
    version, length = start[-1], wire.read_number(source)
    if length > MAX_FIELD_BYTES:
        raise DamagedError("the file is damaged: a header claims an impossible length")
    rest = wire.read_exactly(source, length + 4)
    sealed = start + wire.pack_number(length) + rest
    if crc32(sealed) != _RESIDUE:
        raise DamagedError("the file is damaged: a header fails its checksum")
    if version != VERSION:
        raise VersionError(f"the file has format {version}, and needs a newer version of mixcode")
    try:
        header = _read_fields(io.BytesIO(rest[:length]), len(sealed))
    except (TruncatedError, ValueError, TypeError, OverflowError) as error:
        raise DamagedError(f"the file is damaged: a header is malformed ({error})") from error
    _check(header)
    return header


def pack_axes(dtype: np.dtype, shape: tuple[int, ...]) -> bytes:
    """Only among NumPy's plain numbers are equal dtypes sure to be spelled alike."""
    return (_pack_common_axes if dtype.isbuiltin == 1 else _pack_axes)(dtype, shape)


def _pack_axes(dtype: np.dtype, shape: tuple[int, ...]) -> bytes:
    narrow = dtypes.NARROW_FLOAT.fullmatch(dtype.name) and dtype.isnative
    return (wire.pack_word(dtype.name) if narrow else pack_dtype(dtype)) + pack_shape(shape)


_pack_common_axes = functools.lru_cache(16)(_pack_axes)


def _pack_fields(header: Header) -> bytes:
    layout, record, copying, given = header.layout, header.record, header.copying, header.given
    number, checksum = wire.pack_number, wire.pack_checksum
    fields: dict[int, Any] = {  # in order: each one's flag, and its bytes unless it is absent
        Flag.LATER: header.offset and number(header.offset) + checksum(header.link),
        Flag.ARRAY: layout and pack_axes(layout.dtype, layout.shape),
        Flag.PART: layout and layout.masking and _pack_masking(*layout.masking),
        0: not (layout and header.last) and number(header.size),
        Flag.CODED: record and number(header.payload_size) + pack_record(record),
        Flag.SUPPLIED: header.digest is not None and wire.pack_string(header.digest),
        Flag.MEMORY: header.memory and number(header.memory),
        Flag.NOTE: header.note and wire.pack_string(header.note),
        Flag.PLUG_IN: header.payload_checksum is not None and checksum(header.payload_checksum),
        Flag.COPIES: copying and copying.pack(),
        Flag.CARRIED: header.carried is not None and number(header.carried),
        Flag.TABLE: header.rows is not None and number(header.rows),
        Flag.CONTENTS: header.contents and number(header.growth) + _pack_contents(header.contents),
        Flag.GIVEN: given and number(given.size) + given.digest,
    }
    flags = sum(filter(fields.get, fields)) | header.last * Flag.LAST | header.bits * Flag.BITS
    flags |= header.flushed * Flag.FLUSHED | header.masked * Flag.MASKED | header.kept * Flag.KEPT
    flags |= header.whole * Flag.WHOLE | header.stacked * Flag.STACKED
    flags |= bool(copying and copying.edited) * Flag.EDITED
    if layout:
        flags |= (layout.order == "F") * Flag.FORTRAN | layout.transposed * Flag.TRANSPOSED
    return number(flags) + checksum(header.checksum) + b"".join(filter(None, fields.values()))


def _pack_masking(part: int, parts: int, hard: bool, fill: bytes) -> bytes:
    return wire.pack_number(part + 4 * parts + 16 * hard) + wire.pack_string(fill)


def _pack_contents(contents: tuple[Content, ...]) -> bytes:
    kinds = (wire.pack_word(kind) + wire.pack_numbers(*numbers) for kind, *numbers in contents)
    return wire.pack_number(len(contents)) + b"".join(kinds)


def _remembering(
    read: Callable[[wire.Source], Value], may_share: Callable[[Value], bool]
) -> Callable[[io.BytesIO], Value]:
    """The chunks of a store repeat the same fields, so the last value is known by its bytes."""
    last: tuple[bytes, Value] | None = None

    def recall(source: io.BytesIO) -> Value:
        nonlocal last
        start = source.tell()
        if (known := last) and source.read(len(known[0])) == known[0]:
            return known[1]
        source.seek(start)
        value = read(source)
        if may_share(value):
            last = source.getvalue()[start : source.tell()], value
        return value

    return recall


# A structure's names and a record's settings can be changed by whoever gets them.
_read_axes = _remembering(
    lambda file: (read_dtype(file, 0, True), read_shape(file)), lambda axes: axes[0].kind != "V"
)
_read_record = _remembering(read_record, lambda record: not record.settings)


def _read_fields(source: io.BytesIO, length: int) -> Header:
    flags = wire.read_number(source)
    if flags & Flag.RESERVED:
        raise VersionError("the file uses a feature that needs a newer version of mixcode")
    header = Header(0, checksum=wire.read_checksum(source), length=length)
    header.last, header.flushed = flags & Flag.LAST != 0, flags & Flag.FLUSHED != 0
    header.masked, header.bits = flags & Flag.MASKED != 0, flags & Flag.BITS != 0
    header.kept, header.whole = flags & Flag.KEPT != 0, flags & Flag.WHOLE != 0
    if flags & Flag.LATER:
        header.offset, header.link = wire.read_number(source), wire.read_checksum(source)
    layout = header.layout = _read_layout(source, flags) if flags & Flag.ARRAY else None
    if flags & Flag.PART and not layout:
        raise ValueError("bytes have no mask")
    size = layout.size - header.offset if layout and header.last else wire.read_number(source)
    header.size = header.payload_size = size
    if flags & Flag.CODED:
        header.payload_size, header.record = wire.read_number(source), _read_record(source)
    header.digest = wire.read_string(source) if flags & Flag.SUPPLIED else None
    header.memory = wire.read_number(source) if flags & Flag.MEMORY else 0
    header.note = wire.read_string(source) if flags & Flag.NOTE else b""
    header.payload_checksum = wire.read_checksum(source) if flags & Flag.PLUG_IN else None
    if flags & Flag.COPIES:
        sizes = wire.read_number(source), wire.read_number(source)
        header.copying = Copying(*sizes, wire.read_checksum(source), flags & Flag.EDITED != 0)
        if not header.record:
            header.payload_size = header.list_size + header.literals
    header.carried = wire.read_number(source) if flags & Flag.CARRIED else None
    if flags & Flag.TABLE:
        header.rows, header.stacked = wire.read_number(source), flags & Flag.STACKED != 0
        if flags & Flag.NOT_OF_TABLES:
            raise VersionError("the file's table needs a newer version of mixcode")
    if flags & Flag.CONTENTS:
        header.growth = wire.read_number(source)
        header.contents = tuple(
            Content(wire.read_word(source), *(wire.read_number(source) for _ in range(3)))
            for _ in range(wire.read_number(source))
        )
    if flags & Flag.GIVEN:
        header.given = Given(wire.read_number(source), wire.read_exactly(source, DIGEST_SIZE))
    if source.read(1):
        raise ValueError("bytes follow its last field")
    return header


def _read_layout(source: io.BytesIO, flags: int) -> ArraySpec:
    (dtype, shape), masking = _read_axes(source), None
    if flags & Flag.PART:
        if (number := wire.read_number(source)) >> 5:
            raise VersionError("the file's masked array needs a newer version of mixcode")
        masking = Masking(number & 3, number >> 2 & 3, number >= 16, wire.read_string(source))
        if masking.part >= masking.parts or len(masking.fill) not in (0, dtype.itemsize):
            raise ValueError("it describes no masked array")
    transposed = flags & Flag.TRANSPOSED != 0
    return ArraySpec(dtype, shape, "F" if flags & Flag.FORTRAN else "C", transposed, masking)


def _check(header: Header) -> None:
    if max(header.size, header.payload_size >> 4) > MAX_BLOCK_SIZE or header.offset >> 63:
        raise LimitError(f"the file claims a block beyond the limit of {MAX_BLOCK_SIZE:,} bytes")
    if header.size < 0 or not (header.size or header.last):
        raise DamagedError("the file is damaged: a block has an impossible size")
    if header.literals > header.size or header.list_size > header.payload_size:
        raise DamagedError("the file is damaged: a block's copies do not fit it")
    if header.carried is not None and (header.last or not header.record):
        raise DamagedError("the file is damaged: a block cannot carry its model on")
    if layout := header.layout:
        if header.kept or header.copying or header.carried is not None:
            raise VersionError("the file uses a feature that needs a newer version of mixcode")
        if layout.dtype.subdtype or header.bits or header.offset + header.size > layout.size:
            raise DamagedError("the file is damaged: a block does not fit its array")
        layout.slab_shape(header.size)
