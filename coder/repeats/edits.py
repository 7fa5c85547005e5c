"""Copies that may differ from their sources. They are specified in docs/spec/given.md."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from mixcode import lanes
from mixcode.compiler.marks import kernel, native
from mixcode.compiler.objects.proxies import compiled
from mixcode.errors import DamagedError
from mixcode.exact import bit_length
from mixcode.protocol.interfaces import Channel
from mixcode.protocol.shares import TOTAL
from mixcode.repeats.copies import OFFSET, SOURCE, START, STOP, Bytes, Copies, read_only
from mixcode.repeats.logistic import Logistic, stirred
from mixcode.repeats.stretches import at, move, reach

SHORTEST = 8  # copy
_RECENT = 16  # copies that the next may carry on from
_CHUNK = 1 << 12  # bytes that share a flag for being unchanged
_COLD_RUN = 64  # likewise, in a chunk that has changes
_WARM = 0xFF  # the bytes after a change have a flag each
_HEAT = 32  # and so have this many that follow the same two bytes as it did
_WORD = 4
_MOVE_BITS = 14
_GAP, _LENGTH, _SOURCE, _WHICH, _STEP = range(5)


def code_copies(channel: Channel, copies: Copies, size: int, sources: int) -> Copies:
    count = channel.count(len(copies.rows))
    if count > size // SHORTEST:
        raise DamagedError("there are more copies than fit their block")
    rows = np.zeros((count, 4), np.int64) if channel.reading else copies.rows
    compiled(_Rows(count)).code(channel, rows, size, sources)
    return Copies(rows)


@native(boundscheck=False)
class _Rows:
    """An offset is a step from where a recent copy ended, or from where it would be by now."""

    def __init__(self, count: int) -> None:
        self.model = Logistic(64 * count)
        self.recent = np.zeros((_RECENT, 2), np.int64)  # the end in its source, and its shift

    def _guess(self, which: int, start: int) -> Any:
        return self.recent[which >> 1, which & 1] + start * (which & 1)

    def _best_guess(self, start: int, offset: int) -> int:
        best, least = 0, 999
        for which in range(2 * _RECENT):
            cost = bit_length(abs(offset - self._guess(which, start))) + bit_length(which)
            if cost < least:
                best, least = which, cost
        return best

    def code(self, channel: Channel, rows: NDArray[np.int64], size: int, sources: int) -> None:
        stop = gap = length = source = which = step = 0
        for index in range(len(rows)):
            row, model = rows[index], self.model
            gap = model.number(channel, _GAP, row[START] - stop, bit_length(length), min(gap, 99))
            start, apart = stop + gap, bit_length(gap)
            if sources > 1:
                source = model.number(channel, _SOURCE, row[SOURCE], source, 0)
            best = 0 if channel.reading else self._best_guess(start, row[OFFSET])
            which = model.number(channel, _WHICH, best, apart, which)
            if which >= 2 * _RECENT or source >= sources:
                raise DamagedError("a copy has no source")
            ahead = row[OFFSET] - self._guess(which, start)
            step = model.number(channel, _STEP, ahead << 1 ^ ahead >> 63, min(which, 4), apart)
            offset = self._guess(which, start) + (step >> 1 ^ -(step & 1))
            extra = row[STOP] - start - SHORTEST
            length = model.number(channel, _LENGTH, extra, bit_length(step), bit_length(length))
            stop = start + length + SHORTEST
            if stop > size or not 0 <= offset < 1 << 46:
                raise DamagedError("a copy lies outside its block")
            row[START], row[STOP], row[SOURCE], row[OFFSET] = start, stop, source, offset
            for age in range(which >> 1 if step < 512 else _RECENT - 1, 0, -1):
                self.recent[age, 0], self.recent[age, 1] = self.recent[age - 1]
            self.recent[0, 0], self.recent[0, 1] = offset + stop - start, offset - start


def code_edits(channel: Channel, copies: Copies, data: Bytes, source: Bytes, number: int) -> None:
    """What differs in the copies from one source, which may be `data` itself. A reader fills
    `data` there."""
    rows = copies.rows[copies.rows[:, SOURCE] == number]
    starts, stops, _, offsets = rows.T
    room = starts - 2 * _CHUNK if source is data else len(source) - (stops - starts)
    if (offsets > room).any():
        raise DamagedError("a copy lies outside its source")
    edits = compiled(_Edits(Copies(rows).copied()))
    edits.code(channel, rows, np.require(data, requirements="W"), read_only(source))


@kernel
def _word(data: Bytes, place: int) -> Any:
    """Four bytes, signed. Those past the end are 0."""
    word = lanes.reinterpret(lanes.load_padded(data, place, _WORD, 0), np.int32)
    return np.int64(lanes.lane(word, 0))


@native(boundscheck=False)
class _Moves:
    """How far the bytes at each address have moved, as the changes to pointers have shown."""

    def __init__(self) -> None:
        self.table = np.zeros(2 << _MOVE_BITS, np.int64)

    def _place(self, address: int, coarse: int) -> Any:
        return stirred(address >> 5 + 7 * coarse, _MOVE_BITS) * 2 + coarse

    def guess(self, address: int, unknown: int) -> tuple[int, int]:
        """With how well it is known."""
        for coarse in range(2):
            entry = lanes.load(self.table, self._place(address, coarse), 0)
            if entry and entry >> 32 == address >> 5 + 7 * coarse:
                return entry, 2 - coarse
        return unknown, 0

    def learn(self, address: int, move: int) -> None:
        for coarse in range(2):
            entry = address >> 5 + 7 * coarse << 32 | move & 0xFFFFFFFF
            lanes.store(self.table, self._place(address, coarse), entry)


@native(boundscheck=False)
class _Edits:
    """Each byte has a flag for being changed, and then its difference. A change starts a word,
    which may be a relative address, an absolute one, or change as the last one did."""

    def __init__(self, size: int) -> None:
        self.model = Logistic(size)
        self.relative, self.absolute = _Moves(), _Moves()
        self.heat = np.zeros(1 << 16, np.uint8)  # by the two bytes before: whether changes follow
        self.counts = np.zeros((3, 2), np.int64)  # for a chunk after either kind, and a cold byte
        self.before = self.changes = self.differences = 0  # of the last bytes, the last lowest
        self.since = self.period = _WORD  # bytes since a word began, and between the last two
        self.old = self.new = self.last = self.known = 0  # of the word
        self.guesses = np.zeros(3, np.int64)

    def _first(self, channel: Channel, kind: int, count: int, first: int) -> int:
        """Which of `count` things is the first to have changed; `count` if none has."""
        same, changed = self.counts[kind, 0], self.counts[kind, 1]
        odds = count * (changed + 0.4) / (same + 0.4)
        found = channel.decide(int(odds / (1 + odds) * (TOTAL - 2)) + 1, int(first < count))
        at = 0 if found else count
        while at < count - 1 and not channel.decide(TOTAL // (count - at), int(first == at)):
            at += 1
        halving = int(min(same, changed) > 40)
        self.counts[kind, 0] = same + at >> halving
        self.counts[kind, 1] = changed + found >> halving
        return at

    def code(self, channel: Channel, rows: NDArray[np.int64], data: Bytes, source: Bytes) -> None:
        changed = 0
        for index in range(len(rows)):
            shift = rows[index, OFFSET] - rows[index, START]
            for start in range(rows[index, START], rows[index, STOP], _CHUNK):
                stop = min(start + _CHUNK, rows[index, STOP])
                same = channel.reading or reach(data, start, stop, source, shift) == stop
                changed = 1 - self._first(channel, changed, 1, int(same))
                if channel.reading:
                    move(source, start + shift, data, start, stop - start)
                if changed:
                    self._code_chunk(channel, data, source, start, stop, shift)

    def _code_chunk(
        self, channel: Channel, data: Bytes, source: Bytes, start: int, stop: int, shift: int
    ) -> None:
        position = start
        while position < stop:
            count = self._cold(source, position + shift, min(stop - position, _COLD_RUN))
            if count:
                same = reach(data, position, position + count, source, shift) - position
                same = self._first(channel, 2, count, same)
                for _ in range(same):
                    self._pass(source, position + shift, 0)
                    position += 1
                if same == count:
                    continue
            old = at(source, position + shift)
            difference = at(data, position) - old & 255
            difference = self._code_byte(channel, source, position, shift, difference, count == 0)
            heat = at(self.heat, self.before & 0xFFFF)
            heat = min(heat + _HEAT, 255) if difference else max(heat - 1, 0)
            lanes.store(self.heat, self.before & 0xFFFF, heat)
            lanes.store(data, position, old + difference)
            self._pass(source, position + shift, difference)
            position += 1

    def _cold(self, source: Bytes, place: int, most: int) -> int:
        """How many bytes from here on give no sign of a change."""
        before, count = self.before, 0
        if self.changes & _WARM == 0:
            while count < most and lanes.load(self.heat, before & 0xFFFF, 0) == 0:
                before = before << 8 | at(source, place + count)
                count += 1
        return count

    def _pass(self, source: Bytes, place: int, difference: int) -> None:
        self.before = self.before << 8 | at(source, place)
        self.changes, self.since = self.changes << 1 | (difference != 0), self.since + 1

    @kernel(inline=False)
    def _code_byte(
        self, channel: Channel, source: Bytes, position: int, shift: int, difference: int, hot: bool
    ) -> int:
        ahead, phase = _word(source, position + shift), self.since if self.since < _WORD else 0
        if phase == 0:
            self._guess(ahead, position + shift, shift)
        expected = 0
        for index in range(3):
            guess = (self.guesses[index] >> 8 * phase) - ahead & 255
            expected = expected << 8 | guess
        if hot and not self._code_flag(channel, ahead, expected, phase, position, difference):
            difference = 0
        else:
            difference = self._code_difference(channel, ahead, expected, phase, difference)
            if phase == 0:
                self.period, self.since, self.new = min(self.since, 1 << 16), 0, 0
        self.differences = self.differences << 8 | difference
        if self.since < _WORD:
            self.new |= (ahead + difference & 255) << 8 * phase
        if phase == _WORD - 1:
            self.last = self.new - self.old & 0xFFFFFFFF
            self.relative.learn(position + shift - phase + self.old, self.last - shift)
            self.absolute.learn(self.old, self.last)
        return difference

    def _guess(self, word: int, address: int, shift: int) -> None:
        relative, first = self.relative.guess(address + word, -shift)
        absolute, second = self.absolute.guess(word, 0)
        self.guesses[0], self.guesses[1] = word + relative + shift, word + absolute
        self.guesses[2], self.old, self.known = word + self.last, word, first * 3 + second

    def _code_flag(
        self, channel: Channel, ahead: int, expected: int, phase: int, position: int, value: int
    ) -> int:
        model, before, changes = self.model, self.before, self.changes
        votes = (expected >> 16 != 0) * 4 + (expected >> 8 & 255 != 0) * 2 + (expected & 255 != 0)
        hints = (self.known * 8 + votes) * _WORD + phase
        model.set(0, (changes & 15) << 9 | hints)
        model.set(1, (before & 0xFFFF) << 9 | (changes & 3) << 3 | votes >> 1)
        model.set(2, (before & 0xFF) << 17 | (ahead >> 24 & 255) << 9 | hints)
        model.set(3, ahead << 2 | phase)
        model.set(4, (before & 0xFF) << 16 | (ahead & 255) << 8 | changes & 7)
        model.set(5, min(self.since, 1 << 16) << 17 | self.period)
        model.set(6, (changes & 0xFFFFFFFF) << 3 | position & 7)
        model.set(7, (before & 0xFFFFFFFFFF) << 2 | phase)
        return model.bit(channel, 0, int(value != 0), 0)

    def _code_difference(
        self, channel: Channel, ahead: int, expected: int, phase: int, difference: int
    ) -> int:
        model, before, node = self.model, self.before, 1
        previous = self.differences & 255 if phase else 256
        model.set(2, phase)
        model.set(3, ahead << 2 | phase)
        model.set(4, (before & 0xFF) << 17 | (ahead & 255) << 9 | previous)
        model.set(5, (expected & 255) << 9 | previous)
        model.set(6, (ahead & 255) << 2 | phase)
        model.set(7, (before & 0xFFFFFF) << 2 | phase)
        for place in range(7, -1, -1):
            votes = 0
            for index in range(3):  # each guess's next bit, while it is right
                guess = (expected >> 8 * index & 255 | 256) >> place
                votes = votes * 3 + (1 + (guess & 1) if guess >> 1 == node else 0)
            model.set(0, ~(votes * 9 + self.known << 2 | phase))
            model.set(1, ~(votes << 11 | place << 8 | before & 255))
            node += node + model.bit(channel, node, difference >> place & 1, 2)
        return node & 255
