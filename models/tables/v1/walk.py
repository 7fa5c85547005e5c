"""Takes columns to and from a channel, in compiled code.

A column is its form, its values and its codes. With a dictionary the values are as a rule distinct.
Without, they are those of all rows that are not null, and the codes only tell which those are.

The walk stops at each part that another model codes, and goes on when Python has done that.
"""

from typing import Any

import numpy as np

from mixcode import Channel, kernel, lanes
from mixcode.entropy.rans.workspace import view
from mixcode.entropy.reader import check_within, seek
from mixcode.models.fast_arrays.v1.syntax import code_fields
from mixcode.models.tables.v1 import cells as at
from mixcode.models.tables.v1 import codes, floats, forms
from mixcode.models.tables.v1.cells import CODES, FLAGS, KIND, VALUES, Cells, codes_in, keys_in
from mixcode.models.tables.v1.lists import TEXT, code_integers
from mixcode.models.tables.v1.parents import add_fit, code_fit, fit_in
from mixcode.protocol.leaves import number_rows

_HEAD, _VALUES, _METHOD, _LENGTHS, _ENTRIES, _MISSES, _ROWS, _DONE = range(8)  # turns
_WORD = 32  # rows whose bits of validity are made at once


@kernel
def read_on(channel: Channel, coder: Any, table: Cells, first: int) -> int:
    """Gives the column that waits for Python, or else the number of columns."""
    for number in range(first, len(table)):
        cells = table[number]
        if cells[at.TURN] == _HEAD:
            cells[at.MARK] = coder.newest
            seek(channel, cells[at.START])
        if advance(channel, coder, table, number):
            return number
        check_within(channel, cells[at.STOP])
        coder.release(coder.newest if cells[at.IS_PARENT] else cells[at.MARK])
    return len(table)


@kernel
def advance(channel: Channel, coder: Any, table: Cells, number: int) -> int:
    """Gives the part that waits for Python, or else 0."""
    cells, part = table[number], 0
    while not part and cells[at.TURN] < _DONE:
        cells[at.TURN] += 1
        part = _take_turn(channel, coder, table, cells, cells[at.TURN] - 1)
        if part >= at.PATTERN and code_integers(channel, coder, cells, part):
            part = 0
    cells[at.WAITING] = part
    return part


@kernel
def _take_turn(channel: Channel, coder: Any, table: Cells, cells: Cells, turn: int) -> int:
    """Code what comes before a list, and give that list's part."""
    looked_up = cells[at.METHOD] == codes.LOOKED_UP
    if turn == _HEAD:
        return _code_head(channel, cells)
    if turn == _VALUES:
        return _before_values(channel, cells)
    if turn == _METHOD:
        if channel.reading and cells[FLAGS] & at.AS_FLOATS and cells[KIND] != forms.STRINGS:
            _floats_as_keys(coder, cells)
        has_codes = cells[FLAGS] & at.DICTIONARY or cells[at.ABSENT]
        return codes.code_method(channel, table, cells) if has_codes else 0
    if turn == _LENGTHS and looked_up:
        return codes.find_lists(table, cells)
    if turn == _ENTRIES and looked_up:
        return codes.lay_out_lists(channel, coder, cells)
    if turn == _MISSES:
        if looked_up:
            codes.code_places(channel, coder, cells)
        if channel.reading:
            _restore_keys(coder, table, cells)
        missing = cells[FLAGS] & at.MISSING
        return at.expect(cells, at.MISSES, cells[VALUES + at.LENGTH], 8) if missing else 0
    return _give_rows(coder, cells) if channel.reading and turn == _ROWS else 0


@kernel
def _code_head(channel: Channel, cells: Cells) -> int:
    for start, stop in (FLAGS, KIND), (KIND, at.METHOD):
        at.require(code_fields(channel, cells[start:stop]) == stop - start)
    flags, count, absent = cells[FLAGS], cells[at.COUNT], cells[at.ABSENT]
    cells[at.SIZE] = absent if flags & at.DICTIONARY else count - absent
    at.require(0 <= absent <= count and flags >> 6 == 0)
    at.require(flags & at.FITTED + at.SUBTRACTS != at.SUBTRACTS)
    forms.check_form(cells)
    return at.expect(cells, at.PATTERN, cells[at.DIGITS], 8) if cells[KIND] >= forms.TEMPLATE else 0


@kernel
def _before_values(channel: Channel, cells: Cells) -> int:
    flags, width = cells[FLAGS], 8
    if flags & at.FITTED:
        code_fit(channel, cells)
    if cells[KIND] == forms.STRINGS:
        at.require(not flags & at.MISSING + at.FITTED)
        cells[VALUES + at.WAY], cells[FLAGS] = TEXT, flags & at.DICTIONARY
    elif flags & at.AS_FLOATS:
        width = forms.float_width(cells)
        at.require(width > 0)
    return at.expect(cells, VALUES, cells[at.SIZE], width)


@kernel(inline=False)
def _floats_as_keys(coder: Any, cells: Cells) -> None:
    count, narrow = cells[at.SIZE], cells[KIND] == forms.FLOAT32
    singles, doubles = codes_in(cells, VALUES), keys_in(cells, VALUES)
    at.allot(coder, cells, VALUES, count, 8)
    keys = keys_in(cells, VALUES)
    for index in range(count):
        keys[index] = floats.mirrored(singles[index] if narrow else doubles[index], narrow)


@kernel(inline=False)
def _restore_keys(coder: Any, table: Cells, cells: Cells) -> None:
    flags, own, largest, nulls = cells[FLAGS], codes_in(cells, CODES), np.uint32(0), False
    for code in codes_in(cells, at.ENTRIES) if cells[at.METHOD] == codes.LOOKED_UP else own:
        largest, nulls = max(largest, np.uint32(code)), nulls | (code == 0)
    cells[at.NULLS] = nulls  # until they are counted
    at.require(largest < codes.limit_of(cells))
    if not flags & at.DICTIONARY:
        at.require(not len(own) or number_rows(own) == cells[at.SIZE])
    elif flags & at.SUBTRACTS + at.SUMMED:
        _drop_dictionary(coder, cells)
    else:
        cells[at.expect(cells, at.RANKS, len(own), 4)] = cells[CODES]
        cells[at.TOTAL] = cells[at.SIZE] + 1
    keys, total = keys_in(cells, VALUES), 0
    for index in range(len(keys) if flags & at.SUMMED else 0):
        keys[index] = total = total + keys[index]
    if flags & at.SUBTRACTS:
        add_fit(table, fit_in(cells), keys, own)


@kernel
def _drop_dictionary(coder: Any, cells: Cells) -> None:
    """Give a key to each row that is not null, and codes to suit."""
    distinct, own, count = keys_in(cells, VALUES), codes_in(cells, CODES), 0
    at.allot(coder, cells, VALUES, len(own), 8)
    for row, code in enumerate(own):
        if code:
            keys_in(cells, VALUES)[count], count = distinct[code - 1], count + 1
            own[row] = count
    cells[VALUES + at.LENGTH] = count


@kernel(inline=False)
def _give_rows(coder: Any, cells: Cells) -> int:
    """Unless the column is only a parent. Strings are left to Python."""
    own = codes_in(cells, CODES)
    if not cells[at.VALID]:
        return 0
    if cells[at.NULLS]:
        valid, cells[at.NULLS] = view(cells[at.VALID], np.uint32, -(-len(own) // _WORD)), len(own)
        for word in range(len(valid)):
            run = lanes.load_padded(own, word * _WORD, _WORD, 0) != 0
            valid[word] = lanes.mask_bits(run)
            cells[at.NULLS] -= lanes.count_true(run)
    if cells[KIND] == forms.STRINGS or cells[KIND] >= forms.TEMPLATE:
        return at.ROWS
    if cells[at.WIDTH]:
        forms.fill_rows(coder, cells)
    return 0
