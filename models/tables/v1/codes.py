"""A column's codes: mixed, looked up in lists by a parent, or as plain integers."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from mixcode import Channel, DamagedError, kernel, lanes
from mixcode.entropy.rans.message import code_message, new_message
from mixcode.entropy.rans.workspace import view
from mixcode.exact import bit_length
from mixcode.models.tables.v1 import cells as at
from mixcode.models.tables.v1.cells import CODES, ENTRIES, LISTS, STOPS, Cells, Codes, codes_in
from mixcode.models.tables.v1.lists import LISTED, MIXING
from mixcode.plugin import TABLE_LANES as LANES
from mixcode.plugin import Tokens

INTEGERS, LOOKED_UP, MIXED = range(3)
VIEWS = 4  # of parents, among a row's features
NO_PARENT = -1
FEW_LISTS = 64  # so many have a table each; more share them by their lengths

_NONE = np.zeros(0, np.int32)
_DIRECT = 4


class CodesPlan(NamedTuple):
    """Each method looks only at its own fields. The defaults are the blanks that a reader fills."""

    method: int = INTEGERS
    codes: Codes = _NONE
    listing: int = LISTED
    parent: int = NO_PARENT
    lengths: Any = _NONE
    places: Codes = _NONE  # each row's in its list
    entries: Any = None  # the plan of all the lists, joined
    order: int = 0
    bucket_bits: int = 0
    views: Sequence[tuple[int, int]] = ((NO_PARENT, 0),) * VIEWS
    masks: Sequence[int] = ()


@kernel
def limit_of(cells: Cells) -> int:
    """The codes lie below it."""
    return int(cells[at.SIZE] + 1 if cells[at.FLAGS] & at.DICTIONARY else 2)


@kernel
def code_method(channel: Channel, table: Cells, cells: Cells) -> int:
    """Like the next two, it gives the part that comes next."""
    method = cells[at.METHOD] = channel.count(cells[at.METHOD])
    if method != LOOKED_UP:
        at.require(method in (INTEGERS, MIXED))
        cells[CODES + at.WAY] |= MIXING * (method == MIXED)
        return at.expect(cells, CODES, cells[at.COUNT], 4)
    parent = channel.count(cells[at.PARENT] + 1) - 1
    cells[at.PARENT] = parent if parent == NO_PARENT else at.parent_of(cells, parent)
    return 0 if parent == NO_PARENT or table[cells[at.PARENT], at.RANKS] else at.RANKS


@kernel
def find_lists(table: Cells, cells: Cells) -> int:
    """Each of the parent's values has a list of the codes that occur with it."""
    if cells[at.PARENT] == NO_PARENT:
        return at.expect(cells, at.LENGTHS, 1, 8)
    parent = table[cells[at.PARENT]]
    cells[at.expect(cells, LISTS, cells[at.COUNT], 4)] = parent[at.RANKS]
    return at.expect(cells, at.LENGTHS, parent[at.TOTAL], 8)


@kernel
def lay_out_lists(channel: Channel, coder: Any, cells: Cells) -> int:
    """STOPS gets each list's stop, and its table. A list of one entry needs none."""
    lengths, limit, stop = at.keys_in(cells, at.LENGTHS), limit_of(cells), 0
    at.allot(coder, cells, STOPS, 2 * len(lengths), 4)
    stops, contexts = codes_in(cells, STOPS), 0
    for number, length in enumerate(lengths):
        stop, last = stop + length, number == len(lengths) - 1
        if not 0 <= length <= limit or stop > cells[at.COUNT] or (last and not stop):
            raise DamagedError("a column's lists are impossible")
        table = number if len(lengths) <= FEW_LISTS else bit_length(length * length)
        stops[2 * number], stops[2 * number + 1] = stop, table if length > 1 else FEW_LISTS
        contexts = max(contexts, table + 1 if length > 1 else 0)
    cells[at.TABLES] = contexts
    cells[ENTRIES + at.WAY] |= MIXING * channel.low_bits(cells[ENTRIES + at.WAY] == MIXING, 1)
    return at.expect(cells, ENTRIES, stop, 4)


@kernel
def code_places(channel: Channel, coder: Any, cells: Cells) -> None:
    """Each row's place in its list, from which a reader has its code."""
    count, contexts = cells[at.COUNT], cells[at.TABLES]
    cells[at.expect(cells, CODES, count, 4)] = coder.take(4 * (count + LANES))
    if contexts:
        mark, calls = coder.newest, 3 * (count // LANES + 1)
        message = new_message(coder, contexts, Tokens(_DIRECT, 0).alphabet(), calls, 1)
        if not channel.reading:
            _run_places(coder, cells, message)
        code_message(channel, coder, message, "data")  # type: ignore[arg-type]
        if channel.reading:
            _run_places(coder, cells, message)
        coder.release(mark)
    if channel.reading:
        _take_entries(cells)


@kernel(inline=False)
def _run_places(coder: Any, cells: Cells, message: int) -> None:
    """The room for the codes holds each row's table, and then its place. Scalar passes look them
    up faster than gathers would."""
    lists, stops, given = codes_in(cells, LISTS), codes_in(cells, STOPS), codes_in(cells, at.PLACES)
    tokens, count, only = Tokens(_DIRECT, 0), cells[at.COUNT], stops[1]
    rows = view(cells[CODES], np.int32, count + LANES)
    for row in range(count):
        rows[row] = lanes.load(stops, 2 * lanes.load(lists, row, 0) + 1, 0) if len(lists) else only
    rows[count:] = FEW_LISTS
    coder.open(message)
    for row in range(0, count, LANES):
        tables = lanes.load(rows, row, LANES)
        coder.choose(tables)
        places = tables if coder.reading else lanes.load_padded(given, row, LANES, 0)
        lanes.store(rows, row, tokens.code_size(coder, coder.code(tokens.token_of(places)), places))
    coder.close(message)


@kernel(inline=False)
def _take_entries(cells: Cells) -> None:
    """A list runs back from its stop."""
    lists, stops, entries = codes_in(cells, LISTS), codes_in(cells, STOPS), codes_in(cells, ENTRIES)
    codes, placed, only = codes_in(cells, CODES), cells[at.TABLES] > 0, stops[0]
    for row in range(len(codes)):
        stop = lanes.load(stops, 2 * lanes.load(lists, row, 0), 0) if len(lists) else only
        entry = np.uint32(stop - 1 - (codes[row] if placed else 0))
        if lanes.rarely(entry >= len(entries)):
            raise DamagedError("a code lies outside its list")
        codes[row] = lanes.load(entries, entry, 0)
