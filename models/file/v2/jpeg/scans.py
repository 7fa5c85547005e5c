"""The walk between a scan's bits and the coefficients, which lie in zigzag order."""

from typing import Any

import numpy as np

from mixcode import compiled, kernel, lanes, native
from mixcode.exact import bit_length
from mixcode.models.bytes.v1.basics import at
from mixcode.models.file.v2.jpeg.bits import Emitter
from mixcode.models.file.v2.jpeg.markers import Scan

_SIXTEEN_ZEROS = 0xF0
_MAX_CORRECTIONS = 937  # bits, past which libjpeg ends a run of empty blocks
_MAX_ODD_RUNS = 1 << 12  # each costs a look ahead


def emit(scan: Scan, coefficients: Any, notes: Any, most: int, parsed: bool) -> bytes | None:
    """A scan's bytes, unless it is impossible or takes over `most`."""
    bits = compiled(Emitter(most, scan.tables))
    walk = compiled(Walk(scan, coefficients, notes, parsed))
    if not walk.run(bits):
        return None
    data, pieces, start = bits.data[: bits.place // 8].tobytes(), list[bytes](), 0
    for number, stop in enumerate(walk.stops.tolist()):
        pieces += data[start:stop].replace(b"\xff", b"\xff\0"), bytes([255, 0xD0 + number % 8])
        start = stop
    return b"".join(pieces[:-1])


def note_count(scan: Scan) -> int:
    """Enough for each interval's padding, and each run of empty blocks."""
    return -(-scan.units // scan.interval) + scan.units * (scan.first > 0)


@native(boundscheck=False)
class Walk:
    """Notes hold what the coefficients leave open. Parsing writes them as they are. Emitting those
    that were `parsed` turns each into its XOR with the usual, which is what a reader gets."""

    def __init__(self, scan: Scan, coefficients: Any, notes: Any, parsed: bool) -> None:
        self.members, self.columns, self.units, self.interval = scan[:4]
        self.progressive, self.first, self.last, self.refining, self.shift = scan[5:]
        self.band = int(np.uint64((2 << scan.last) - (1 << max(scan.first, 1))).astype(np.int64))
        self.coefficients, self.notes, self.parsed = coefficients, notes, parsed
        self.stops = np.zeros(-(-scan.units // scan.interval), np.int64)  # of intervals, in bytes
        self.last_dc = np.zeros(4, np.int64)
        self.unit = self.stop = self.empty = self.noted = self.odd_runs = 0
        self.fill = -1  # the usual padding

    def run(self, bits: Any) -> bool:
        for interval in range(len(self.stops)):
            self.last_dc[:] = 0
            self.stop = min((interval + 1) * self.interval, self.units)
            for unit in range(interval * self.interval, self.stop):
                self.unit = unit
                if not self._walk_unit(bits) or bits.ran_out() or self.odd_runs > _MAX_ODD_RUNS:
                    return False
            if self.empty:
                return False
            self._walk_padding(bits)
            self.stops[interval] = bits.place >> 3
        return True

    def _block(self, unit: int, member: int) -> int:
        """The place of its first coefficient."""
        row = np.int64(np.uint32(unit) // np.uint32(self.columns))
        first, down = at(self.members, member), at(self.members, member + 1)
        across = (unit - row * self.columns) * at(self.members, member + 2)
        return int(64 * (first + row * down + across))

    def _walk_unit(self, bits: Any) -> bool:
        for member in range(0, len(self.members), 4):
            block, component = self._block(self.unit, member), at(self.members, member + 3)
            if self.first == 0 and not self._walk_dc(bits, block, component):
                return False
            if self.last and not self._walk_ac(bits, block, 2 * component + 1):
                return False
        return True

    def _note(self, usual: int) -> int:
        """The next, when emitting."""
        note = at(self.notes, self.noted)
        if self.parsed:
            lanes.store(self.notes, self.noted, note ^ usual)
        self.noted += 1
        return int(note if self.parsed else note ^ usual)

    def _take_note(self, value: int) -> None:
        lanes.store(self.notes, self.noted, value)
        self.noted += 1

    def _walk_padding(self, bits: Any) -> None:
        width = -bits.place & 7
        if bits.parsing:
            self._take_note(bits.field(0, width))
        elif bits.field(self._note(self.fill & (1 << width) - 1), width) == 0 and width > 1:
            self.fill = 0

    def _walk_value(self, bits: Any, value: int, size: int) -> int:
        coded = bits.field(value - (value < 0), size)
        return int(coded if coded >= (1 << size) >> 1 else coded + 1 - (1 << size))

    def _walk_dc(self, bits: Any, block: int, component: int) -> bool:
        known = at(self.coefficients, block)
        if self.refining:
            value = known | bits.field(known >> self.shift, 1) << self.shift
        else:
            step = (known >> self.shift) - at(self.last_dc, component)
            size = bits.symbol(2 * component, bit_length(abs(step)))
            if not 0 <= size < 16:
                return False
            value = at(self.last_dc, component) + self._walk_value(bits, step, size)
            lanes.store(self.last_dc, component, value)
            value <<= self.shift
        if bits.parsing:
            lanes.store(self.coefficients, block, value)
        return True

    def _masks(self, block: int) -> tuple[int, int]:
        """The coefficients in the band that earlier scans made nonzero, and that this one does."""
        sizes = lanes.absolute(lanes.load(self.coefficients, block, 64)) >> np.int16(self.shift)
        old = lanes.mask_bits(sizes > 1) & self.band if self.refining else 0
        return old, lanes.mask_bits(sizes != 0) & self.band & ~old

    def _walk_ac(self, bits: Any, block: int, table: int) -> bool:
        old, new = self._masks(block)
        index = max(self.first, 1)
        while index <= self.last and not self.empty:
            symbol = value = 0
            if not bits.parsing:
                symbol, value = self._next(bits, block, table, index, old, new)
            symbol = bits.symbol(table, symbol)
            zeros, size = symbol >> 4, symbol & 15
            if symbol < 0 or (size == 0 and 0 < zeros < 15 and not self.progressive):
                return False
            if size == 0 and zeros < 15:
                self.empty = (1 << zeros) + bits.field(value, zeros)
                if bits.parsing and self.progressive:
                    self._take_note(self.empty)
                break
            value = self._walk_value(bits, value, size)
            index = self._pass(bits, block, index, zeros, old) if old else index + zeros
            if index > self.last:
                return False
            if bits.parsing and size:
                lanes.store(self.coefficients, block + index, value << self.shift)
            index += 1
        if self.empty:
            self.empty -= 1
            if old:
                self._pass(bits, block, index, 64, old)
        return True

    def _next(
        self, bits: Any, block: int, table: int, index: int, old: int, new: int
    ) -> tuple[int, int]:
        """The symbol and the value to emit."""
        if new >> index == 0:
            run = self._empty_run(bits, table, old >> index << index) if self.progressive else 1
            return bit_length(run) - 1 << 4, run
        gap = bit_length(new >> index & -(new >> index)) - 1
        zeros = gap - (_ones(old >> index & (1 << gap) - 1) if old else 0)
        known = at(self.coefficients, block + index + gap)
        size = abs(known) >> self.shift
        symbol = _SIXTEEN_ZEROS if zeros > 15 else zeros << 4 | bit_length(size)
        return symbol, size if known > 0 else -size

    @kernel(inline=False)
    def _empty_run(self, bits: Any, table: int, old: int) -> int:
        """Usually all the blocks from this one on that have nothing new."""
        size = 14
        while size and not bits.has(table, size << 4):
            size -= 1
        usual, corrections, most = 1, _ones(old), min((2 << size) - 1, self.stop - self.unit)
        while usual < most and corrections <= _MAX_CORRECTIONS:
            old, new = self._masks(self._block(self.unit + usual, 0))
            if new:
                break
            usual, corrections = usual + 1, corrections + _ones(old)
        run = self._note(usual)
        self.odd_runs += run != usual
        return min(max(run, 1), 0x7FFF)

    def _pass(self, bits: Any, block: int, index: int, zeros: int, old: int) -> int:
        """Go to the zero after so many, with a further bit of each old coefficient on the way."""
        while index <= self.last and (old >> index & 1 or zeros):
            if old >> index & 1:
                known = at(self.coefficients, block + index)
                step = bits.field(abs(known) >> self.shift, 1) << self.shift
                if bits.parsing:
                    self.coefficients[block + index] += step if known > 0 else -step
            else:
                zeros -= 1
            index += 1
        return index


@kernel
def _ones(mask: int) -> int:
    count = 0
    while mask:
        mask, count = mask & mask - 1, count + 1
    return count
