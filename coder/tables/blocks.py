"""A batch of rows between Arrow and its payload."""

import operator
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from zlib_ng.zlib_ng import crc32

from mixcode.container.format import wire
from mixcode.container.format.header import MIB, Header
from mixcode.container.format.magic import holds_magic, mask
from mixcode.container.format.records import Record
from mixcode.container.pipeline.limits import memory_need
from mixcode.container.pipeline.walk import Block
from mixcode.container.registry import find_factory, version_of
from mixcode.entropy.writer import message, new_writer
from mixcode.errors import DamagedError, FormatError, LimitError, VersionError
from mixcode.fenv import default_fenv
from mixcode.protocol.interfaces import DEFAULT_MEMORY_LIMIT
from mixcode.protocol.leaves import Strings
from mixcode.tables import nesting
from mixcode.tables.index import Entry, pack_index
from mixcode.tables.leaves import Builder, leaf_of
from mixcode.tables.stacks import Stack

MODEL = "table"
BYTES_PER_VALUE = 8  # in a block's size, beside its strings
WORKING_SHARE = 4  # of memory, beside that size
_VIEWS = pa.string_view(), pa.binary_view(), pa.large_list_view(pa.null())
_WIDE = {kind.id for kind in (*_VIEWS, pa.month_day_nano_interval())}


@default_fenv
def encode_rows(rows: int, flats: Sequence[Any], level: int, bounds: bytes = b"") -> Block:
    """The header lacks its place in the stream."""
    pairs = [leaf_of(flat) for flat in flats]
    leaves = [leaf for leaf, _ in pairs]
    counts = [len(flat) for flat in flats]
    size = 1 + BYTES_PER_VALUE * sum(counts) + sum(strings for _, strings in pairs)
    factory = find_factory(MODEL)
    header = Header(size, record=Record(MODEL, version_of(factory)), rows=rows)
    distinct = sum(len(values.data) for values, _ in leaves if isinstance(values, Strings))
    header.memory = WORKING_SHARE * (BYTES_PER_VALUE * sum(counts) + distinct) // MIB + 1
    widths = [leaf_width(flat.type) for flat in flats]
    decoded = max(size, sum(map(operator.mul, widths, counts)))
    if memory_need(header) + size + decoded > DEFAULT_MEMORY_LIMIT:
        raise LimitError(f"a row and its dictionaries take {decoded // MIB:,} MiB; the most is 280")

    channels = [new_writer() for _ in leaves]
    parents = dict(factory(level).write(leaves, channels))
    messages = [message(channel).tobytes() for channel in channels]
    entries = [
        Entry(counts[number], parents[number], len(each), crc32(each))
        for number, each in enumerate(messages)
    ]
    index = pack_index(entries, rows) + bounds
    payload = b"".join([wire.pack_string(index), *messages])
    header.checksum, header.payload_size = crc32(index), len(payload)
    header.masked = holds_magic(payload)
    return header, mask(payload) if header.masked else payload


def leaf_width(kind: Any) -> int:
    """Arrow's bytes for each row, null or not. A block's size counts only 8."""
    if isinstance(kind, pa.FixedSizeBinaryType):  # as decimals are
        return int(kind.byte_width)
    return 16 if kind.id in _WIDE else BYTES_PER_VALUE


@default_fenv
def decode_rows(
    header: Header,
    messages: dict[int, tuple[Entry, bytes]],
    stacks: Sequence[Stack],
    memory_limit: int,
) -> list[Any]:
    """An array for each stack. Each message comes after its parents'."""
    if not header.record or header.record.name != MODEL or header.record.settings:
        raise VersionError("the file's table needs a newer version of mixcode")
    model = find_factory(MODEL, header.record.version)()
    np.empty(min(header.size, 31 * MIB), np.uint8)  # freed, it makes glibc keep a workspace's pages
    room = header.size - BYTES_PER_VALUE * sum(entry.length for entry, _ in messages.values())
    try:
        if any(crc32(data) != entry.checksum for entry, data in messages.values()):
            raise DamagedError("a column fails its checksum")
        kinds = {n: kind for s in stacks for n, kind in zip(s.leaves, s.flats, strict=True)}
        builder, places = Builder(room), {n: place for place, n in enumerate(messages)}
        for n, (entry, data) in messages.items():
            builder.want(kinds.get(n), entry.length, data, [places[p] for p in entry.parents])
        found = model.read(builder.wanted, room, memory_limit, builder.take) if messages else []
        flats = (builder.array(places[n], *found[places[n]]) for n in kinds)
        arrays = [nesting.join(stack.type, flats) for stack in stacks]
        if any(len(array) != header.rows for array in arrays):
            raise DamagedError("a column has the wrong length")
        return arrays
    except MemoryError as error:
        raise LimitError(f"a block needs more memory than there is ({error})") from error
    except (pa.ArrowException, FormatError) as error:
        raise header.damage(f"is malformed ({error})") from error
