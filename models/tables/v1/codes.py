"""A column's codes: mixed, looked up in lists by a parent, or as plain integers."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from mixcode import DamagedError, compiled, kernel, lanes
from mixcode.exact import bit_length
from mixcode.models.fast_arrays.v1.maps import put
from mixcode.models.tables.v1.lists import LISTED, Codes, Keys, ListCoder, require
from mixcode.models.tables.v1.parents import CHANGED, EXACT, Column, Parents, view_of
from mixcode.plugin import TABLE_LANES, TableCode, Tokens

INTEGERS, LOOKED_UP, MIXED = range(3)
VIEWS = 4  # of parents, among a row's features
NO_PARENT = -1
FEW_LISTS = 64  # so many have a table each; more share them by their lengths

_NONE = np.zeros(0, np.int32)
_DIRECT = 4
_ALPHABET = Tokens(_DIRECT, 0).alphabet()
_SLICE = 1 << 18
_MAX_BUCKET_BITS = 20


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


class CodesCoder:
    def __init__(self, coder: ListCoder, parents: Parents) -> None:
        self._coder, self._channel, self._parents = coder, coder.channel, parents

    def code(self, plan: CodesPlan, count: int, size: int, guesses: Any = None) -> Codes:
        """Gives `count` codes below `size`. Only mixing uses the `guesses` at each."""
        method = self._channel.count(plan.method)
        if method == MIXED:
            return self._mix(plan, count, size, guesses)
        if method == LOOKED_UP:
            return self._look_up(plan, count, size)
        require(method == INTEGERS)
        return self._integers(plan, count, size)

    def _parent(self, number: int) -> Column:
        require(0 <= number < len(self._parents))
        return self._parents[number]

    def _look_up(self, plan: CodesPlan, count: int, size: int) -> Codes:
        """Each of the parent's values has a list of the codes that occur with it."""
        channel, parent = self._channel, self._channel.count(plan.parent + 1) - 1
        lists, total = (np.zeros(count, np.int32), 1) if parent < 0 else self._parent(parent).ranks
        lengths = self._coder.listed(plan.lengths, total)
        stops, tables = np.empty((2, total), np.int32)
        contexts = _lay_out(lengths, count, size, stops, tables)
        inner, joined = CodesCoder(self._coder, ()), plan.entries or CodesPlan()
        code = inner._mix if channel.low_bits(joined.method == MIXED, 1) else inner._integers
        entries = code(joined, stops.item(-1), size)
        places = np.empty(count, np.int32) if channel.reading else plan.places
        if contexts:
            with TableCode(channel, contexts, _ALPHABET, 3 * (count // TABLE_LANES + 1)) as coder:
                _code_places(coder, lists, tables, places)
        if not channel.reading:
            return plan.codes
        _find_entries(lists, stops, entries, places, contexts > 0)
        return places

    def _integers(self, plan: CodesPlan, count: int, size: int) -> Codes:
        codes: Codes = self._coder.integers(plan.codes, count, plan.listing)
        require(not count or codes.view(np.uint32).max() < size)
        return codes

    def _mix(self, plan: CodesPlan, count: int, size: int, guesses: Codes | None = None) -> Codes:
        from mixcode.models.tables.v1 import mixer, neighbours  # level 0 stops sooner without

        channel = self._channel
        given = (number for parent, view in plan.views for number in (parent + 1, view))
        fields = self._coder.numbers(plan.order, plan.bucket_bits, *given, *plan.masks, exact=False)
        require(2 + 2 * VIEWS < len(fields) <= 2 + 2 * VIEWS + mixer.MAX_CONTEXTS)
        (order, bits), masks = fields[:2], fields[2 + 2 * VIEWS :]
        require(0 < bits <= min(count.bit_length() + 3, _MAX_BUCKET_BITS))
        counts = self._coder.listed(np.bincount(plan.codes, minlength=size), size)
        require(counts.view(np.uint64).max() <= count == counts.sum())
        channel.reserve((64 << bits) + 48 * count + 180 * size)

        table, groups = np.zeros((count, neighbours.FEATURES), np.int32), 0
        for feature in range(VIEWS):
            parent, view = fields[2 + 2 * feature] - 1, fields[3 + 2 * feature]
            if parent != NO_PARENT:
                require(EXACT <= view <= CHANGED)
                table[:, feature] = view_of(*self._parent(parent).ranks, view)
                if feature == neighbours.GROUP_BY and view == EXACT:
                    groups = self._parent(parent).ranks[1]
        if guesses is not None:
            table[:, neighbours.GUESS] = guesses
        near = neighbours.Neighbours(table, size, guesses is not None, groups)
        engine = compiled(mixer.CodeMixer(mixer.CountTree(counts), near, order, masks, bits))
        engine.tree.build()
        codes = np.zeros(count, np.int32) if channel.reading else plan.codes.copy()
        for start in range(0, count, _SLICE):
            engine.code(channel, codes, start, min(start + _SLICE, count))
        return codes


@kernel
def _lay_out(lengths: Keys, count: int, size: int, stops: Codes, tables: Codes) -> int:
    """Gives the number of tables. A list of one entry needs none."""
    stop = contexts = 0
    for number, length in enumerate(lengths):
        stop += length
        if not 0 <= length <= size or stop > count or (number == len(lengths) - 1 and not stop):
            raise DamagedError("a column's lists are impossible")
        table = number if len(lengths) <= FEW_LISTS else bit_length(length * length)
        stops[number], tables[number] = stop, table if length > 1 else FEW_LISTS
        contexts = max(contexts, table + 1 if length > 1 else 0)
    return contexts


@kernel
def _code_places(coder: Any, lists: Codes, tables: Codes, places: Codes) -> None:
    tokens, numbers = Tokens(_DIRECT, 0), lanes.ramp(np.int32, TABLE_LANES)
    for row in range(0, len(places), TABLE_LANES):
        chosen = lanes.gather(tables, lanes.load_padded(lists, row, TABLE_LANES, 0))
        coder.choose(lanes.select(numbers < np.int32(len(places) - row), chosen, FEW_LISTS))
        given = numbers if coder.reading else lanes.load_padded(places, row, TABLE_LANES, 0)
        coded = tokens.code_size(coder, coder.code(tokens.token_of(given)), given)
        if coder.reading:
            put(places, row, coded, TABLE_LANES)


@kernel
def _find_entries(lists: Codes, stops: Codes, entries: Codes, places: Codes, placed: bool) -> None:
    """A list runs back from its stop. Unless they are `placed`, all rows take the first place."""
    for row in range(len(places)):
        place = lanes.load(places, row, 0) if placed else 0
        entry = lanes.load(stops, lanes.load(lists, row, 0), 0) - 1 - place
        if lanes.rarely(np.uint64(entry) >= np.uint64(len(entries))):
            raise DamagedError("a code lies outside its list")
        lanes.store(places, row, lanes.load(entries, entry, 0))
