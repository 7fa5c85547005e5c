"""Lists of integers and of strings, by a small adaptive code or by the array and byte models."""

from typing import Any, NamedTuple

import numpy as np

from mixcode import Channel, DamagedError, kernel, lanes
from mixcode.entropy.rans.workspace import view
from mixcode.exact import bit_length
from mixcode.models.arrays.v1.structure.parts import MAX_VALUES
from mixcode.models.fast_arrays.v1 import walk
from mixcode.models.fast_arrays.v1.code import BYTES_PER_VALUE, code_array
from mixcode.models.fast_arrays.v1.syntax import code_fields, unzigzag, zigzag
from mixcode.models.fast_bytes.v1.code import code_fast_bytes
from mixcode.models.tables.v1 import cells as at
from mixcode.models.tables.v1.cells import Cells, Keys, require
from mixcode.protocol.leaves import RUN, Strings

LISTED, STEPS, FAST, ADAPTIVE, MIXING, TEXT = range(6)  # ways; the stream has only the first four
NO_SEPARATOR = 256

_MAX_NUMBERS = 64
# Where each kind of decision has its counters.
_SAME, _MOVES, _UPWARD, _FARTHER, _LEADING = 0, 4, 8, 12, 44
_COUNTERS = _LEADING + 4 * 65
_PATIENCE = 250  # the count at which a counter stops slowing down
_RATES = (65536 / (np.arange(256) + 1.6)).astype(np.int64)


@kernel
def code_integers(channel: Channel, coder: Any, cells: Cells, part: int) -> bool:
    """Whether it could. Only Python can run the adaptive models, and plan for the fast one."""
    count, width, way = cells[part + at.LENGTH], cells[part + at.BYTES], cells[part + at.WAY]
    if part >= at.VALUES and way <= ADAPTIVE:
        way = cells[part + at.WAY] = channel.low_bits(way, 2)
    if way > FAST or (way == FAST and (count > MAX_VALUES or not channel.reading)):
        return False
    if channel.reading:
        at.allot(coder, cells, part, count, width)
    mark, words = coder.newest, view(cells[part], np.int32, count * width // 4)
    if way != FAST:
        require(part != at.VALUES or not cells[at.FLAGS] & at.AS_FLOATS)
        wide = view(cells[part] if width == 8 else coder.take(8 * count), np.int64, count)
        for index in range(count if width == 4 and not channel.reading else 0):
            wide[index] = words[index]
        _code_list(channel, wide, way == STEPS)
        for index in range(count if width == 4 and channel.reading else 0):
            words[index] = wide[index]
    elif count and channel.reading:
        channel.reserve(BYTES_PER_VALUE * count)
        stages = walk.receive(channel, coder, words, width)
        require(stages != 0)
        walk.restore(coder, stages)
    coder.release(mark)
    return True


class ListCoder(NamedTuple):
    """A leaf's channel. A writer adds a planner for each model that this one embeds."""

    channel: Channel
    arrays: Any = None
    fast_arrays: Any = None
    text: Any = None
    fast_text: Any = None

    def numbers(self, *numbers: int, exact: bool = True) -> list[int]:
        """A few integers of any size. If `exact`, a reader gives as many as it expects."""
        fields = np.zeros(_MAX_NUMBERS, "i8") if self.channel.reading else np.array(numbers, "i8")
        coded: list[int] = fields[: code_fields(self.channel, fields)].tolist()
        require(len(coded) == len(numbers) or not exact)
        return coded

    def listed(self, values: Any, count: int) -> Keys:
        wide: Keys = np.zeros(count, np.int64) if self.channel.reading else values.astype(np.int64)
        _code_list(self.channel, wide, False)
        return wide

    def by_array_model(self, values: Any, way: int) -> None:
        if way == FAST:
            code_array(self.channel, values, self.fast_arrays)
        else:
            from mixcode.models.arrays.v1.code import ArrayCode

            ArrayCode(self.arrays).code(self.channel, values)

    def strings(self, given: Any, count: int, most: int, fast: bool) -> Strings:
        """Each ends in a separator if a byte is free for that. They have `most` bytes at most."""
        separator, offsets, joined = NO_SEPARATOR, np.zeros(0, np.int64), np.zeros(0, np.uint8)
        if not self.channel.reading:
            offsets, joined = given
            separator = next((byte for byte in b"\n\0\x1f" if byte not in joined), NO_SEPARATOR)
            if separator != NO_SEPARATOR:
                joined = np.insert(joined, offsets[1:], separator)
        size, separator, quick = self.numbers(len(joined), separator ^ 10, fast)
        separator ^= 10
        require(0 <= size <= most + count and 0 <= separator <= NO_SEPARATOR)
        padded = np.zeros(size + RUN, np.uint8)
        padded[: len(joined)], joined = joined, padded[:size]
        if quick:
            code_fast_bytes(self.channel, joined, self.fast_text)
        else:
            from mixcode.models.bytes.v1.parts import code_bytes

            code_bytes(self.channel, joined, self.text)
        if separator == NO_SEPARATOR:
            lengths = self.listed(np.diff(offsets), count)
            require(not count or bool(0 <= lengths.min() <= lengths.max() <= size))
            strings = Strings(np.append(0, lengths.cumsum()), joined)
        else:
            offsets, data = np.zeros(count + 1, np.int64), np.empty(size + RUN, np.uint8)
            strings = Strings(offsets, data[: _split(padded, separator, offsets, data)])
        require(strings.offsets.item(-1) == len(strings.data))
        return strings


@kernel
def _decide(channel: Channel, counters: Any, place: int, bit: Any) -> int:
    """A counter is a probability of 24 bits, above a count of 8."""
    counter = lanes.load(counters, place, 0)
    probability, count = counter >> 8, counter & 255
    coded = channel.decide((probability << 8) * 2047 // 2048 + (1 << 20), bit)
    probability += ((coded << 24) - coded - probability) * lanes.load(_RATES, count, 0) >> 16
    lanes.store(counters, place, probability << 8 | min(count + 1, _PATIENCE))
    return int(coded)


@kernel
def _code_length(channel: Channel, counters: Any, length: int, usual: int) -> int:
    """As a walk from the usual length."""
    if not _decide(channel, counters, _MOVES + min(usual, 3), length != usual):
        return usual
    up = _decide(channel, counters, _UPWARD + min(usual, 3), length > usual)
    distance = 1
    while distance < 64 and _decide(
        channel, counters, _FARTHER + 2 * min(distance, 15) + up, abs(length - usual) > distance
    ):
        distance += 1
    length = usual + (distance if up else -distance)
    if not 0 <= length <= 64:
        raise DamagedError("a number in a list is too long")
    return length


@kernel
def _code_digits(channel: Channel, counters: Any, number: int, length: int) -> int:
    digits, raw = min(length, 1), max(length - 3, 0)
    for shift in range(length - 2, raw - 1, -1):
        place = _LEADING + 4 * length + digits
        digits = 2 * digits + _decide(channel, counters, place, number >> shift & 1)
    return int(digits << raw | channel.low_bits(number, raw))


@kernel
def _code_list(channel: Channel, values: Keys, steps: bool) -> None:
    """With `steps`, each is sent as its difference from the one before."""
    counters = lanes.scratch(np.int64, _COUNTERS)
    counters[:] = 1 << 31
    signed = origin = 0
    for index in range(0 if channel.reading else len(values)):
        signed |= values[index] - origin >> 63
        origin = values[index] if steps else 0
    signed, origin, last, mean, history = channel.low_bits(signed, 1), 0, 0, 0, 0
    for index in range(len(values)):
        number = values[index] - origin
        number = zigzag(number) if signed else number
        same = _decide(channel, counters, _SAME + history, number == last)
        history = (2 * history + same) & 3
        if not same:
            length = _code_length(channel, counters, bit_length(number), mean + 8 >> 4)
            last = _code_digits(channel, counters, number, length)
            mean += 16 * length - mean >> min(index, 2)
        values[index] = origin + (unzigzag(last) if signed else last)
        origin = values[index] if steps else 0


@kernel
def _split(joined: Any, separator: int, offsets: Keys, data: Any) -> int:
    """Copy all but the separators and a last RUN of padding. Gives the size of that."""
    place = count = 0
    while place < len(joined) - RUN and count < len(offsets):
        run, left = lanes.load(joined, place, RUN), min(len(joined) - RUN - place, RUN)
        lanes.store(data, place - count, run)
        ends = lanes.mask_bits(run == np.uint8(separator)) | 1 << left
        length = bit_length(ends & -ends) - 1
        place, count = place + length + (length < left), count + (length < left)
        if length < left and count < len(offsets):
            offsets[count] = place - count
    if count != len(offsets) - 1:
        raise DamagedError("a column has the wrong number of strings")
    return place - count
