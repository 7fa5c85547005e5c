"""A part is its copies and its literals, which are dealt to groups that are coded apart."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from mixcode import Channel, DamagedError, kernel, lanes
from mixcode.models.bytes.v1.basics import Bytes, at
from mixcode.models.bytes.v1.x86 import convert_addresses
from mixcode.models.fast_bytes.v1.burrows_wheeler import LONGEST, code_sorted
from mixcode.models.fast_bytes.v1.columns import MAX_COLUMNS, Columns, Dialect, dealt
from mixcode.plugin import Copies

PART_SIZE = 1 << 24
CELL = 1024
MAX_GROUPS = 64
SHORTEST_TRANSFORMED = 256  # bytes, below which the tables cost more than they save
STORED, PLAIN, X86, COLUMNS, FIRST_STRIDE = range(5)  # methods; the stride is 1 at the last

Leaf = Callable[[Channel, Bytes, Any], None]  # codes a filtered group or a column, given a planner


class Grouping(NamedTuple):
    methods: Sequence[int]
    spans: Sequence[tuple[int, int]]  # a group, and how many cells of the literals it takes next


def memory(count: int) -> int:
    return 7 * min(count, PART_SIZE)  # a link of four bytes, and three buffers


def code_fast_bytes(
    channel: Channel, symbols: Bytes, planner: Any, later: Leaf | None = None
) -> None:
    """Only a writer has a planner, which answers all that the format leaves open. A
    `later` version's leaf is written if it is given."""
    outer = channel.label("settings")
    channel.reserve(memory(len(symbols)))
    for start in range(0, len(symbols), PART_SIZE):
        data = symbols[start : start + PART_SIZE]
        copies = (planner.copies(data) if planner else Copies()).code(channel, len(data))
        if planner or not len(copies.rows):
            literals = copies.literals(data) if len(copies.rows) else data
            _code_literals(channel, literals, planner, later)
        else:
            literals = np.empty(len(data) - copies.copied(), np.uint8)
            _code_literals(channel, literals, None, later)
            copies.spread(literals, data)
            copies.paste(data, data)
    channel.label(outer)


def _code_literals(channel: Channel, literals: Bytes, planner: Any, later: Leaf | None) -> None:
    given = planner.group(literals) if planner else Grouping([0] * MAX_GROUPS, [])
    number = channel.count(len(given.methods) - 1 + (MAX_GROUPS if later else 0))
    count, leaf = number % MAX_GROUPS + 1, code_sorted if number < MAX_GROUPS else later
    if not leaf or number >= 2 * MAX_GROUPS:
        raise DamagedError("a part has too many groups")
    methods = [channel.count(method) for method in given.methods[:count]]
    if count == 1:
        _code_group(channel, literals, methods[0], planner, leaf)
        return
    members = _code_spans(channel, given.spans, count, literals)
    for method, spans in zip(methods, members, strict=True):
        group, start = np.concatenate([literals[:0], *spans]), 0
        _code_group(channel, group, method, planner, leaf)
        for span in spans:
            span[:], start = group[start : start + len(span)], start + len(span)


def _code_spans(
    channel: Channel, given: Sequence[tuple[int, int]], groups: int, literals: Bytes
) -> list[list[Bytes]]:
    """Gives each group's stretches of the literals."""
    members: list[list[Bytes]] = [[] for _ in range(groups)]
    spans, start = iter(given), 0
    while start < len(literals):
        group, cells = next(spans, (0, 1))
        group = channel.low_bits(group, (groups - 1).bit_length())
        stop = start + (channel.count(cells - 1) + 1) * CELL
        if group >= groups:
            raise DamagedError("a span has no group")
        members[group].append(literals[start:stop])
        start = stop
    return members


def _code_group(channel: Channel, data: Bytes, method: int, planner: Any, leaf: Leaf) -> None:
    if method == STORED:
        code_stored(channel, data)
    elif not 0 < len(data) <= LONGEST:
        raise DamagedError("a group has an impossible size")
    elif method == COLUMNS:
        _code_columns(channel, data, planner, leaf)
    elif planner:
        leaf(channel, filtered(data, method), planner)
    else:
        leaf(channel, data, None)
        _filter(data, method, True)


def _code_columns(channel: Channel, data: Bytes, planner: Any, leaf: Leaf) -> None:
    given = planner.dialect(data) if planner else Dialect()
    delimiter, count = channel.low_bits(given.delimiter, 8), channel.count(given.columns - 1) + 1
    if count > MAX_COLUMNS:
        raise DamagedError("a group has too many columns")
    written = dealt(data, given) if planner else None
    sizes = list(map(channel.count, map(len, written.each) if written else [0] * count))
    if sum(sizes) != len(data):
        raise DamagedError("a group's columns do not add up to it")
    columns = written or Columns(delimiter, np.array(sizes))
    for column in columns.each:
        method = PLAIN if len(column) >= SHORTEST_TRANSFORMED else STORED
        _code_group(channel, column, method, planner, leaf)
    if not planner:
        columns.gather(data)


def code_stored(channel: Channel, data: Bytes) -> None:
    whole = len(data) // 4 * 4
    outer, words = channel.label("data"), data[:whole].view("<u4").astype(np.uint32)
    channel.plain(words)
    data[:whole] = words.astype("<u4", copy=False).view(np.uint8)
    data[whole:] = [channel.low_bits(byte, 8) for byte in data[whole:].tolist()]
    channel.label(outer)


def filtered(data: Bytes, method: int) -> Bytes:
    data = data if method == PLAIN else data.copy()
    _filter(data, method, False)
    return data


def _filter(data: Bytes, method: int, restoring: bool) -> None:
    if method == X86:
        convert_addresses(data, 0, restoring)
    elif method >= FIRST_STRIDE:
        _difference(data, min(method - FIRST_STRIDE + 1, len(data)), restoring)


@kernel
def _difference(data: Bytes, stride: int, restoring: bool) -> None:
    """From the byte of the record before."""
    first, step = (stride, 1) if restoring else (len(data) - 1, -1)
    for index in range(first, first + step * (len(data) - stride), step):
        lanes.store(data, index, at(data, index) + step * at(data, index - stride))
