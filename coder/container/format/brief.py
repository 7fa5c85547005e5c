"""Two short spellings of a header, for blocks that a full one would outweigh. A *frame* follows a
flush, and takes most of its fields from the block before. A *small record* is a whole stream under
a trained model."""

from mixcode.container.format import wire
from mixcode.container.format.header import Header, pack_header, read_header
from mixcode.container.format.records import Record
from mixcode.errors import DamagedError

RECORD_MAGIC = b"\x89R"
TRAINED = "trained"
SHORTEST_HEADER = 10  # that can start a stream
LONGEST_BRIEF = 1 << 18  # bytes of the original, since no checksum vouches for a brief size
_NAME_BYTES = 2


def pack_briefly(header: Header) -> bytes:
    """The shortest spelling of a header."""
    if header.size > LONGEST_BRIEF or header.masked or header.kept or header.copying:
        return pack_header(header)
    if header.carried:
        return wire.pack_number(2 * header.payload_size) + _pack_end(header)
    trained = header.record and (header.record.name, header.record.version) == (TRAINED, 1)
    more = header.offset or header.layout or header.given or header.payload_checksum is not None
    if trained and header.digest and header.last and not more:
        name = header.digest[:_NAME_BYTES]
        return RECORD_MAGIC + name + wire.pack_number(header.payload_size) + _pack_end(header)
    return pack_header(header)


def _pack_end(header: Header) -> bytes:
    """The link makes a frame fail in any other place."""
    return wire.pack_number(header.size) + wire.pack_checksum(header.checksum ^ header.link)


def read_any_header(source: wire.Source, previous: Header | None) -> Header | None:
    """In whichever spelling; None if the source is at its end."""
    start = wire.read_up_to(source, len(RECORD_MAGIC))
    if start == RECORD_MAGIC:
        name, number = wire.read_exactly(source, _NAME_BYTES), wire.read_number(source)
        header = _read_end(source, start + name + wire.pack_number(number), number, 0)
        header.record, header.digest, header.last = Record(TRAINED), name, True
        return header
    if start and start[0] % 2 == 0 and previous and previous.carried is not None:
        return _read_frame(wire.Rejoined(start, source), previous, previous.carried)
    return read_header(source, start)


def _read_frame(source: wire.Source, previous: Header, carried: int) -> Header:
    number = wire.read_number(source)
    header = _read_end(source, wire.pack_number(number), number // 2, previous.next_link)
    if not header.size:
        raise DamagedError("the file is damaged: a block has an impossible size")
    header.offset, header.carried = previous.offset + previous.size, carried + previous.literals
    header.record, header.bits, header.memory = previous.record, previous.bits, previous.memory
    header.flushed = True
    return header


def _read_end(source: wire.Source, start: bytes, payload_size: int, link: int) -> Header:
    size = wire.read_number(source)
    if size > LONGEST_BRIEF or payload_size >> 6 > size:
        raise DamagedError("the file is damaged: a block has an impossible size")
    length = len(start + wire.pack_number(size)) + 4
    return Header(size, payload_size, wire.read_checksum(source) ^ link, link=link, length=length)
