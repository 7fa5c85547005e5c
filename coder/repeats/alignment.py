"""Following earlier bytes through scattered changes, as bsdiff does, from anchors."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from mixcode.compiler.marks import kernel, native
from mixcode.compiler.objects.proxies import compiled
from mixcode.repeats.copies import OFFSET, SOURCE, START, STOP, Bytes, Copies, read_only
from mixcode.repeats.edits import SHORTEST
from mixcode.repeats.search import Anchors
from mixcode.repeats.stretches import at, origin, reach
from mixcode.runtime.machine import in_turn

_ENTRIES = (1 << 22) - 1  # of an index, whatever its sources' size
_NEAREST_OWN = 1 << 16  # bytes back, and copied from that far; a model does better with less
_LIKE_DISTANCE = 14  # bits in which the distances to one earlier version may differ
_LONGEST_RETURN = 1 << 12  # bytes that a match may take from the copies before it
_GAIN = 8  # bytes that a new shift must match and the old one does not
_ASIDE = 4  # bytes that are tried as an insertion, and as a deletion
_BRIDGE = 24  # bytes that differ, which cost less than a new copy
_RECURRING = 4  # off the penalty for a recent difference, as among addresses that moved
_PATIENCE = 32  # penalties, after which an edge is moved no further
_WIDEST_NUMBER = 8  # bytes; a run of one number matches anywhere
_CHAINED = 1 << 10  # the largest gap, and change of shift, within a chain


@native(boundscheck=False)
class _Source:
    def __init__(self, data: Bytes, address: int) -> None:
        self.data, self.address = read_only(data), address


@kernel
def _misses(data: Bytes, start: int, stop: int, source: Bytes, shift: int, most: int) -> int:
    count, start = 0, reach(data, max(start, -shift), stop, source, shift)
    while start < stop and count < most:
        count, start = count + 1, reach(data, start + 1, stop, source, shift)
    return count


@native(boundscheck=False)
class _Search:
    """The last source is the data."""

    def __init__(self, sources: list[_Source], penalty: int) -> None:
        self.sources, self.data = sources, read_only(sources[-1].data)
        self.penalty = penalty
        self.rows = np.empty((len(self.data) // SHORTEST + 2, 4), np.int64)  # with shifts
        self.count = 0

    def run(self, far: Any, near: Any, own: bool) -> int:
        """`near` has anchors of the data's `own` earlier bytes, or else shorter ones."""
        data, first, second, matched = self.data, np.uint64(0), np.uint64(0), 0
        for position in range(1, len(data) + 1):
            first, second = far.roll(first, data, position), near.roll(second, data, position)
            if not (far.is_anchor(first) or near.is_anchor(second)):
                continue
            if position > matched:
                matched = self._carry_on(position, near.window)
            if position > matched and own:
                earlier = near.find(second)
                if 0 < earlier <= position - _NEAREST_OWN:
                    matched = self._try(position, len(self.sources) - 1, earlier)
            if position > matched and far.is_anchor(first):
                matched = self._try_address(position, far.find(first))
            if own:
                near.put(second, position)
            elif position > matched and near.is_anchor(second):
                matched = self._try_address(position, near.find(second))
        if self.count:
            self._finish(len(data))
        return self.count

    def _carry_on(self, position: int, window: int) -> int:
        """Where the last copy's shift matches up to, if it does here; else 0."""
        if not self.count or position < window:
            return 0
        number, shift = self.rows[self.count - 1, SOURCE], self.rows[self.count - 1, OFFSET]
        if _misses(self.data, position - window, position, self.sources[number].data, shift, 1):
            return 0
        return self._try(position, number, position + shift)

    @kernel(inline=False)
    def _try_address(self, position: int, address: int) -> int:
        number = len(self.sources) - 2
        while address and number >= 0 and self.sources[number].address >= address:
            number -= 1
        if not address or number < 0:
            return 0
        return self._try(position, number, address - self.sources[number].address)

    @kernel(inline=False)
    def _try(self, position: int, number: int, offset: int) -> int:
        """Take the match that has `position` at `offset` if it is worth it, and give its stop."""
        data, source, shift = self.data, self.sources[number].data, offset - position
        if offset > len(source):
            return 0
        start = origin(data, position, source, shift, max(position - _LONGEST_RETURN, 0))
        stop, gain = reach(data, position, len(data), source, shift), _GAIN
        if self.count:
            last = self.rows[self.count - 1]
            if last[SOURCE] != number or last[OFFSET] != shift:
                former = self.sources[last[SOURCE]].data
                gain = _misses(data, start, stop, former, last[OFFSET], gain)
        if stop - start < SHORTEST or gain < _GAIN:
            return 0
        self._add(start, stop, number, shift)
        return self._step_aside(stop, number, shift)

    def _step_aside(self, stop: int, number: int, shift: int) -> int:
        """Follow small insertions and deletions, between which there may be no anchor."""
        data, source, turn = self.data, self.sources[number].data, 1
        while turn <= 2 * _ASIDE:
            step, turn = (turn + 1 >> 1) * (1 if turn & 1 else -1), turn + 1
            start, aside = stop + max(step, 0), shift - step
            end = reach(data, start, len(data), source, aside)
            if end - start >= SHORTEST and _misses(data, start, end, source, shift, 6) == 6:
                self._add(start, end, number, aside)
                stop, shift, turn = end, aside, 1
        return stop

    @kernel(inline=False)
    def _add(self, start: int, stop: int, number: int, shift: int) -> None:
        rows, done = self.rows, 0
        while self.count and start < rows[self.count - 1, START] + SHORTEST:
            self.count -= 1
        if self.count:
            done = self._finish(start)
        start = self._extended(start, done, number, shift)
        last = rows[max(self.count - 1, 0)]
        alike = self.count > 0 and last[SOURCE] == number and last[OFFSET] == shift
        if alike and start - done <= _BRIDGE:
            last[STOP] = stop
        else:
            row, self.count = rows[self.count], self.count + 1
            row[START], row[STOP], row[SOURCE], row[OFFSET] = start, stop, number, shift

    def _finish(self, limit: int) -> int:
        last = self.rows[self.count - 1]
        last[STOP] = self._extended(min(last[STOP], limit), limit, last[SOURCE], last[OFFSET])
        return int(last[STOP])

    @kernel(inline=False)
    def _extended(self, edge: int, limit: int, number: int, shift: int) -> int:
        """The best place for a copy's edge, up to `limit`. A run of one byte matches anywhere, and
        so counts for nothing."""
        data, source = self.data, self.sources[number].data
        step, limit = 1 if limit > edge else -1, min(max(limit, -shift), len(source) - shift)
        score, position, previous, last, other = 0, edge, -1, 0, 0
        while position != limit and score > -_PATIENCE * self.penalty:
            place, position = position - (step < 0), position + step
            byte = at(data, place)
            difference = byte - at(source, place + shift) & 255
            if difference == 0:
                score += byte != previous
            elif difference == last:
                score += _RECURRING - self.penalty
            else:
                score += _RECURRING * (difference == other) - self.penalty
                last, other = difference, last
            previous = byte
            if score >= 0:
                score, edge = 0, position
        return edge


def _anchors(size: int, window: int, densest: int) -> Any:
    sparseness = max((size // _ENTRIES).bit_length() - 1, densest)
    return compiled(Anchors(min(size >> sparseness, _ENTRIES), window, sparseness))


class Aligner:
    """An index of sources, which the caller holds. It has room for `size` bytes of them."""

    def __init__(self, size: int, fine: bool) -> None:
        """A `fine` one finds short matches too, and the other the data's own earlier versions."""
        self._far = _anchors(size, 32, 4) if fine else compiled(Anchors(min(size // 256, _ENTRIES)))
        self._near = _anchors(size, 16, 2) if fine else None
        self._addresses = [0]

    def add(self, source: Bytes) -> None:
        address = self._addresses[-1]
        for piece in in_turn(read_only(source)):
            for anchors in filter(None, (self._far, self._near)):
                anchors.add(piece, address, len(source) if self._near else _NEAREST_OWN)
            address += len(piece)
        self._addresses.append(address)

    def align(self, data: Bytes, sources: list[Bytes], penalty: int, shortest: int) -> Copies:
        """The sources are the last that were added, and the data have the next number. A byte that
        differs outweighs `penalty` that match. A chain of copies must match `shortest`."""
        listed = map(_Source, [*sources, data], self._addresses[-len(sources) - 1 :])
        search = _Search(list(listed), penalty)
        near = self._near or compiled(Anchors(len(data) >> 5))
        rows = search.rows[: compiled(search).run(self._far, near, not self._near)]
        worth = np.zeros(len(rows), np.int64)
        _count_unlike(read_only(data), rows, 1 if self._near else _WIDEST_NUMBER, worth)
        for least in shortest // 4, shortest:  # first the strays, which break chains
            stays = _chain_worth(rows, worth) >= least
            rows, worth = rows[stays], worth[stays]
        own = rows[:, SOURCE] == len(sources)
        distances = own * -rows[:, OFFSET] >> _LIKE_DISTANCE
        sure = ~own | (np.bincount(distances, worth)[distances] >= _NEAREST_OWN)
        rows[:, OFFSET] += rows[:, START]
        # A model never sees what is copied, and deletions may have brought a source too near.
        unseen = rows[sure, :SOURCE].ravel().searchsorted(rows[:, OFFSET], "right") % 2 == 1
        return Copies(rows[~own | (sure | unseen) & (distances > 0)])


@kernel
def _count_unlike(data: Bytes, rows: NDArray[np.int64], back: int, counts: np.ndarray) -> None:
    """The bytes of each copy that differ from the one so far `back`."""
    for index in range(len(rows)):
        count = 0
        for position in range(rows[index, START] + back, rows[index, STOP]):
            count += at(data, position) != at(data, position - back)
        counts[index] = count


def _chain_worth(rows: NDArray[np.int64], worth: NDArray[np.int64]) -> np.ndarray:
    """For each copy, the bytes in its row of copies that only small edits part."""
    starts, stops, sources, shifts = rows.T
    apart = np.maximum(abs(np.diff(shifts)), starts[1:] - stops[:-1])
    breaks = (np.diff(sources) != 0) | (apart > np.minimum(_CHAINED, (stops - starts)[1:]))
    chains = np.cumsum(np.insert(breaks, 0, True), dtype=np.int64)[: len(rows)]
    return np.bincount(chains, worth)[chains]
