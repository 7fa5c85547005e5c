"""The model of a block's coefficients.

First comes the number of nonzeros in the interior, and then those in zigzag order. The first row
and column follow, each foretold by continuity with the block beside it, and last DC. For each, one
regression gives the mean and another the size of the error.
"""

import os
from typing import Any

import numpy as np

from mixcode import Channel, Constant, DamagedError, compiled, kernel, lanes, native
from mixcode.models.bytes.v1.basics import LANES, at
from mixcode.models.file.v2.jpeg.markers import Frame
from mixcode.models.file.v2.jpeg.network import DeepSizeCoder
from mixcode.models.file.v2.jpeg.residuals import Regression, SignCoder, SizeCoder, level_of

TUNE = [0.008, 0.08, 60, 0.016, 0.08, 300, 0.00025, 0.015, 200, 0.6, 1.0, 0.7, 0.02, 1.0, 1.0, 4.0,  0.002, 1.0, 4.0, 0.25, 0.06, 4.0, 20000, 1.0]

# A place in a block is 8 × row + column.
_ZIGZAG = sorted(range(64), key=lambda n: (n // 8 + n % 8, n % 8 if (n // 8 + n % 8) % 2 == 0 else n // 8))
_INDEX = np.argsort(_ZIGZAG)
_INTERIOR = np.array([n for n in _ZIGZAG if n > 8 and n % 8])
_EDGES = np.array([n for k in range(7, 0, -1) for n in (k, 8 * k)])
_IS_INTERIOR = np.isin(np.arange(64), _INTERIOR).astype(np.float32)
_INTERIOR_MASK = int(sum(1 << int(_INDEX[n]) for n in _INTERIOR) - 2**64)
_RING = np.maximum(np.array(_ZIGZAG) // 8, np.array(_ZIGZAG) % 8).astype(np.int16)
# What each frequency adds at a block's borders: the first value and slope, and the last.
_COSINES = np.cos(np.outer(np.arange(8), [1, 3, 15, 13]) * np.pi / 16) * np.sqrt([[1]] + [[2]] * 7)
_BORDERS = np.round(4096 * _COSINES) / 4096 @ [[1, -1, 0, 0], [0, 1, 0, 0], [0, 0, 1, 1], [0, 0, 0, -1]]
_BORDERS = _BORDERS.astype(np.float32)

# The planes of 64 cells in which features lie. A block's sums are by column and then by row.
(_OWN, _ABOVE, _LEFT, _CORNERS, _BLURRED, _EARLIER, _EXTRA, _ONES, _ZEROS, _NEAR, _SHARES, _CUSTOM,
 _SUMS, _SUMS_ABOVE, _SUMS_LEFT, _ERRORS) = range(128, 16 * 128 + 1, 128)  # fmt: skip
_CELLS = 20 * 128
_SIZE_CELLS = np.array(
    [_OWN + step for step in (-1, -8, 1, 8, -9, -7, 7, -2, -16)]
    + [_ABOVE, _LEFT, _CORNERS, _BLURRED, _EARLIER, _EXTRA, _ONES]
)
_COUNT, _REACH, _SLOTS = 64, 65, 66  # slots beyond the places
_INNER, _EDGE, _DC, _NUMBER, _FLAT, _KINDS = range(6)
_BIN = np.searchsorted([1, 2, 3, 4, 6, 9, 16], np.arange(64), "right")
_LEFT_BIN = np.searchsorted([2, 3, 4, 5, 6, 7, 8, 10, 12, 14, 17, 20, 24, 29, 35], np.arange(64), "right")
_WIDE = Constant(64)


def _mean_cells(place: int) -> list[int]:
    """An edge has all the sums along its one border, and the interior those nearest to both."""
    row, column = divmod(place, 8)
    down = [sums + 4 * column + kind for sums in (_SUMS, _SUMS_ABOVE) for kind in range(4)]
    across = [sums + 32 + 4 * row + kind for sums in (_SUMS, _SUMS_LEFT) for kind in range(4)]
    sums = across if not column else down if not row else down[:2] + down[6:] + across[:2] + across[6:]
    return [*sums, *(_ERRORS + place + 64 * plane for plane in range(4)), *[_ZEROS] * 4]


_MEAN_CELLS = np.array([_mean_cells(place) for place in range(64)]).ravel()


def _first_weights() -> tuple[Any, Any]:
    means, sizes = np.zeros((2, _SLOTS, LANES))
    means[_EDGES, :8] = -0.5, 0.15, 0, 0, 0, 0, 0.5, 0.15
    means[0, :4] = 0.4
    means[_COUNT, :4] = 0.35, 0.35, 0.12, 0.15
    sizes[:64] = [0.06] * 9 + [0.08, 0.08, 0.03, 0.03, 0.02, 0.2, 0.02]
    sizes[64:] = 0.1
    return np.tile(means, (3, 1)), np.tile(sizes, (3, 1))


def code_coefficients(
    channel: Channel, frame: Frame, coefficients: Any, effort: int, shared: dict[Any, Any]
) -> None:
    """What is learnt from one picture serves the block's next."""
    coder = shared[effort, _Blocks] = shared.get((effort, _Blocks)) or compiled(_Blocks(effort))
    coder.coefficients = coefficients
    coder.errors = np.zeros(64 * (frame.blocks + 1), np.int16)
    coder.counts = np.zeros(4 * (frame.blocks + 1), np.float32)
    for number, each in enumerate(frame.components):
        coder.steps[:] = frame.quantisers[each.quantiser][_INDEX]
        coder.inverses[:] = 1 / coder.steps
        coder.sums = np.zeros(64 * (each.columns + 1), np.float32)
        rows, columns = np.indices((each.rows, each.columns), sparse=True)
        earlier = np.full((2, each.rows, each.columns), frame.blocks)
        for places, other in zip(earlier, frame.components[:number][::-1], strict=False):
            row = (2 * rows + 1) * other.rows // (2 * each.rows)
            places[:] = other.first + row * other.columns + columns * other.columns // each.columns
        for row in range(each.rows):
            first = each.first + row * each.columns
            coder.code_row(channel, min(number, 2), first, row == 0, earlier[0, row], earlier[1, row])


@kernel
def _cell(cells: Any, place: int) -> Any:
    return lanes.load(cells, place, 0)


@kernel
def _bin(size: Any) -> int:
    return int(at(_BIN, min(np.int64(size), 63)))


@native(boundscheck=False)
class _Blocks:
    def __init__(self, effort: int) -> None:
        T = self.T = np.array(TUNE, np.float32)
        means, sizes = _first_weights()
        self.means, self.sizes = Regression(means, *T[3:6]), Regression(sizes, *T[6:9])
        self.coder, self.signs = (DeepSizeCoder if effort else SizeCoder)(2 * _KINDS, T), SignCoder(2 * _KINDS * 512)
        self.cells = lanes.aligned(_CELLS, np.float32)
        self.cells[_ONES : _ONES + 64] = 1
        self.steps, self.inverses = np.ones((2, 64), np.float32)
        self.coefficients = np.zeros(1, np.int16)
        self.errors = np.zeros(1, np.int16)  # by place; the last block stands for any that is absent
        self.counts = np.zeros(1, np.float32)  # each block's count, its error, and its reach
        self.sums = np.zeros(1, np.float32)  # of the last row's blocks
        self.block = self.slots = self.chroma = self.count = 0
        self.above = self.left = self.earlier = 0

    def code_row(
        self, channel: Channel, component: int, first: int, top: bool, earlier: Any, earliest: Any
    ) -> None:
        absent, columns = len(self.errors) // 64 - 1, len(earlier)
        self.slots, self.chroma = component * _SLOTS, _KINDS * (component > 0)
        self._put(_SUMS, self._plane(_ZEROS))
        for column in range(columns):
            self.block, self.earlier = first + column, at(earlier, column)
            self.above = absent if top else self.block - columns
            self.left = self.block - 1 if column else absent
            before = absent if top or column == 0 else self.above - 1
            after = absent if top or column + 1 == columns else self.above + 1
            self._put(_SUMS_LEFT, self._plane(_SUMS))
            self._put(_SUMS_ABOVE, lanes.load(self.sums, 64 * column, _WIDE))
            self._look_around(before, after, at(earliest, column))
            self._code_interior(channel, self._code_count(channel, before, after))
            self._code_edges(channel)
            self._code_dc(channel, top, column == 0)
            lanes.store(self.sums, 64 * column, self._plane(_SUMS))

    def _plane(self, plane: int) -> lanes.Lanes:
        return lanes.load(self.cells, plane, _WIDE)

    def _put(self, cell: int, value: Any) -> None:
        lanes.store(self.cells, cell, value)

    def _errors(self, block: int) -> lanes.Lanes:
        return lanes.convert(lanes.load(self.errors, 64 * block, _WIDE), np.float32)

    def _look_around(self, before: int, after: int, earliest: int) -> None:
        steps = lanes.load(self.steps, 0, _WIDE)
        above, left, earlier = self._errors(self.above), self._errors(self.left), self._errors(self.earlier)
        self._put(_ERRORS, above * steps)
        self._put(_ERRORS + 64, left * steps)
        self._put(_ERRORS + 128, earlier * steps)
        self._put(_ERRORS + 192, self._errors(earliest) * steps)
        near = lanes.absolute(above) + lanes.absolute(left)
        corners = lanes.absolute(self._errors(before)) + lanes.absolute(self._errors(after))
        self._put(_NEAR, near + corners * 0.5)
        self._put(_ABOVE, lanes.absolute(above))
        self._put(_LEFT, lanes.absolute(left))
        self._put(_CORNERS, corners)
        self._put(_EARLIER, lanes.absolute(earlier))
        self._put(_OWN, self._plane(_ZEROS))
        self._put(_SUMS, self._plane(_ZEROS))
        blurred = self._plane(_NEAR - 1) + self._plane(_NEAR + 1) + self._plane(_NEAR - 8)
        self._put(_BLURRED, (blurred + self._plane(_NEAR + 8)) * 0.25)

    def _custom(self) -> lanes.Lanes:
        """The features that were put there one by one, which are then cleared."""
        features = lanes.load(self.cells, _CUSTOM, LANES)
        self._put(_CUSTOM, lanes.splat(np.float32(0), LANES))
        return features

    def _count_of(self, block: int, field: int = 0) -> Any:
        return _cell(self.counts, 4 * block + field)

    def _code_count(self, channel: Channel, before: int, after: int) -> int:
        nonzero = lanes.load(self.coefficients, 64 * self.block, _WIDE) != 0
        count = lanes.count_true(nonzero & (lanes.load(_IS_INTERIOR_INDEX, 0, _WIDE) != 0))
        above, left, earlier = self._count_of(self.above), self._count_of(self.left), self._count_of(self.earlier)
        self._put(_CUSTOM, above)
        self._put(_CUSTOM + 1, left)
        self._put(_CUSTOM + 2, self._count_of(before))
        self._put(_CUSTOM + 3, self._count_of(after))
        self._put(_CUSTOM + 4, earlier)
        self._put(_CUSTOM + 5, self._count_of(self.earlier, 1))
        self._put(_CUSTOM + 6, self._count_of(self.above, 1))
        self._put(_CUSTOM + 7, self._count_of(self.left, 1))
        self._put(_CUSTOM + 8, 1.0)
        features = self._custom()
        mean = min(max(self.means.predict(self.slots + _COUNT, features), np.float32(0)), np.float32(49))
        self._put(_CUSTOM, abs(above - left))
        self._put(_CUSTOM + 1, lanes.sqrt(mean))
        self._put(_CUSTOM + 2, abs(self._count_of(self.above, 1)))
        self._put(_CUSTOM + 3, abs(self._count_of(self.left, 1)))
        self._put(_CUSTOM + 4, abs(self._count_of(self.earlier, 1)))
        self._put(_CUSTOM + 5, abs(self._count_of(after, 1)))
        self._put(_CUSTOM + 6, 1.0)
        self.coder.pick(1, min(np.int64(mean * 4), 199))
        self.coder.pick(2, _bin(above) << 7 | _bin(left) << 4 | min(np.int64(mean + 0.5), 15))
        self.coder.pick(3, at(_LEFT_BIN, np.int64(earlier)) << 5 | min(np.int64(mean + 0.5), 31))
        self.coder.pick(4, _bin(_cell(self.cells, _NEAR + 1) + _cell(self.cells, _NEAR + 8)) << 4 | min(np.int64(mean + 0.5), 15))
        count = self._code_near(channel, _NUMBER, _COUNT, count, mean, self._custom())
        if not 0 <= count <= 49:
            raise DamagedError("a JPEG's block has too many coefficients")
        self._learn_mean(_COUNT, features, np.float32(count) - mean, np.float32(4))
        lanes.store(self.counts, 4 * self.block, count)
        lanes.store(self.counts, 4 * self.block + 1, np.float32(count) - mean)
        self.count = count
        return count

    def _learn_mean(self, slot: int, features: lanes.Lanes, error: Any, floor: Any) -> None:
        step = error / (lanes.total(features * features) + floor + error * error * self.T[13])
        self.means.learn(self.slots + slot, features, step, -8.0)

    def _code_size(self, channel: Channel, kind: int, slot: int, size: int, features: Any) -> tuple[int, int]:
        """With the level that was expected. The last context is set here."""
        expected = self.sizes.predict(self.slots + slot, features)
        level = level_of(expected)
        if kind == _INNER or kind == _EDGE:
            self.coder.pick(4, at(self.coder.picked, 4) << 5 | level >> 2)
        size = self.coder.code(channel, self.chroma + kind, level, features, size)
        scale = expected + self.T[9]
        step = min(np.float32(size) - expected, 3 * scale) / (scale * scale + lanes.total(features * features) * self.T[12])
        self.sizes.learn(self.slots + slot, features, step, 0.0)
        return size, level

    @kernel(inline=False)
    def _code_near(self, channel: Channel, kind: int, slot: int, value: int, mean: Any, features: Any) -> int:
        """As its distance from the nearest whole number to the mean, and then its side."""
        centre = np.int64(lanes.floor(mean + np.float32(0.5)))
        size, level = self._code_size(channel, kind, slot, abs(value - centre), features)
        if size == 0:
            return int(centre)
        turn = -1 if mean < 0 else 1
        fraction = min(np.int64(((mean - np.float32(centre)) * turn + 0.5) * 6), 5)
        context = ((fraction * 5 + min(abs(centre), 4)) * 2 + (size == abs(centre))) * 8 + min(max(level - 40 >> 3, 0), 7)
        inward = self.signs.code(channel, (self.chroma + kind) * 512 + context, int((value - centre) * turn < 0))
        return int(centre + turn * size * (1 - 2 * inward))

    def _keep(self, place: int, value: int, error: int) -> None:
        lanes.store(self.coefficients, 64 * self.block + at(_INDEX, place), value)
        lanes.store(self.errors, 64 * self.block + place, error)
        self._put(_OWN + place, abs(error))
        amount = np.float32(value) * _cell(self.steps, place)
        down, across = _SUMS + 4 * (place & 7), _SUMS + 32 + 4 * (place >> 3)
        self._put(down, lanes.load(self.cells, down, 4) + lanes.load(_BORDERS, 4 * (place >> 3), 4) * amount)
        self._put(across, lanes.load(self.cells, across, 4) + lanes.load(_BORDERS, 4 * (place & 7), 4) * amount)

    def _value(self, place: int) -> int:
        return int(at(self.coefficients, 64 * self.block + at(_INDEX, place)))

    def _size_features(self, place: int) -> lanes.Lanes:
        return lanes.gather_around(self.cells, place, _SIZE_CELLS, 0, LANES)

    def _mean_features(self, place: int) -> lanes.Lanes:
        features = lanes.gather_around(self.cells, 0, _MEAN_CELLS, place * LANES, LANES)
        return features * _cell(self.inverses, place)

    def _pick_neighbours(self, place: int, one: int, other: int, more: int) -> None:
        cells = self.cells
        own = _bin(_cell(cells, _OWN + place + one)) << 3 | _bin(_cell(cells, _OWN + place + other))
        near = _bin(_cell(cells, _ABOVE + place) + _cell(cells, _LEFT + place))
        self.coder.pick(2, (own << 3 | near) << 2 | more)

    def _code_interior(self, channel: Channel, left: int) -> None:
        if left == 0:
            return
        near = self._plane(_NEAR) + self._plane(_BLURRED) * self.T[10]
        shares = (near / (near + self.T[11] * 4) + 0.03) * lanes.load(_IS_INTERIOR, 0, _WIDE)
        self._put(_SHARES, shares)
        rest = lanes.total(shares)
        for index in range(49):
            place = at(_INTERIOR, index)
            share = _cell(self.cells, _SHARES + place)
            chance = share * np.float32(left) / max(rest, share)
            rest -= share
            self._put(_EXTRA + place, chance * chance + chance * self.T[14])
            self.coder.pick(1, index << 4 | at(_LEFT_BIN, left))
            self._pick_neighbours(place, -1, -8, min(left - 1, 3))
            self.coder.pick(3, (level_of(chance) >> 2) << 6 | at(_LEFT_BIN, left) >> 1 << 3 | _bin(_cell(self.cells, _EARLIER + place)))
            self.coder.pick(4, min(np.int64(chance * 12), 15) << 2 | min(left - 1, 3))
            value = self._value(place)
            size, level = self._code_size(channel, _INNER, place, abs(value), self._size_features(place))
            if size:
                value = self._code_sign(channel, place, value, size, level)
                self._keep(place, value, value)
                left -= 1
                if left == 0:
                    return

    def _code_sign(self, channel: Channel, place: int, value: int, size: int, level: int) -> int:
        features = self._mean_features(place)
        mean = self.means.predict(self.slots + place, features)
        context = min(max(level_of(abs(mean)) - max(level, 56) + 48 >> 2, 0), 15) << 3 | _bin(size)
        against = self.signs.code(channel, (self.chroma + _INNER) * 512 + context, int((value < 0) != (mean < 0)))
        value = -size if against != (mean < 0) else size
        self._learn_mean(place, features, np.float32(value) - mean, self.T[15])
        return value

    def _code_reach(self, channel: Channel) -> int:
        """In a block with an empty interior: how far its edges go."""
        nonzero = lanes.load(self.coefficients, 64 * self.block, _WIDE) != 0
        reach = np.int64(lanes.largest(lanes.select(nonzero, lanes.load(_RING, 0, _WIDE), 0)))
        above, left = np.int64(self._count_of(self.above, 2)), np.int64(self._count_of(self.left, 2))
        first = abs(_cell(self.cells, _SUMS_ABOVE + 6)) * _cell(self.inverses, 1)
        second = abs(_cell(self.cells, _SUMS_LEFT + 38)) * _cell(self.inverses, 8)
        self.coder.pick(1, above << 3 | left)
        self.coder.pick(2, _bin(first * 2) << 3 | _bin(second * 2))
        self.coder.pick(3, np.int64(self._count_of(self.earlier, 2)) << 3 | _bin(self._count_of(self.earlier)))
        self.coder.pick(4, _bin(self._count_of(self.above)) << 3 | _bin(self._count_of(self.left)))
        return min(self.coder.code(channel, self.chroma + _FLAT, 56, self._size_features(1), reach), 7)

    def _code_edges(self, channel: Channel) -> None:
        reach, seen = self._code_reach(channel) if self.count == 0 else 7, 0
        for index in range(14 - 2 * reach, 14):
            place = at(_EDGES, index)
            features = self._mean_features(place)
            mean = self._bounded(self.means.predict(self.slots + place, features))
            self._put(_EXTRA + place, abs(mean))
            owed = 0 if self.count or seen else 1 + (index & 1)
            self.coder.pick(1, (index << 4 | at(_LEFT_BIN, self.count + 1)) << 2 | owed)
            self._pick_neighbours(place, 1, 8, owed)
            self.coder.pick(3, min(np.int64(abs(mean) * 8), 31) << 5 | _bin(_cell(self.cells, _EARLIER + place)) << 2 | owed)
            self.coder.pick(4, min(np.int64(abs(mean) * 6), 20) * 3 + owed)
            value = self._code_near(channel, _EDGE, place, self._value(place), mean, self._size_features(place))
            self._learn_mean(place, features, np.float32(value) - mean, self.T[15])
            self._keep(place, value, value - np.int64(lanes.floor(mean + np.float32(0.5))))
            seen = max(seen, 7 - (index >> 1) if value else 0)
        lanes.store(self.counts, 4 * self.block + 2, seen)

    def _bounded(self, mean: Any) -> Any:
        return lanes.minimum(lanes.maximum(mean, np.float32(-32000)), np.float32(32000))

    def _code_dc(self, channel: Channel, top: bool, first: bool) -> None:
        """Each side counts for more where it foretold its edge well."""
        cells, inverse = self.cells, _cell(self.inverses, 0)
        down = (_cell(cells, _SUMS_ABOVE + 2) - _cell(cells, _SUMS)) * inverse
        across = (_cell(cells, _SUMS_LEFT + 34) - _cell(cells, _SUMS + 32)) * inverse
        doubt_down = _cell(cells, _OWN + 1) + _cell(cells, _OWN + 2) + _cell(cells, _OWN + 3) + np.float32(1)
        doubt_across = _cell(cells, _OWN + 8) + _cell(cells, _OWN + 16) + _cell(cells, _OWN + 24) + np.float32(1)
        share = np.float32(0 if top else 1 if first else doubt_across / (doubt_down + doubt_across))
        base, apart = across + (down - across) * share, np.float32(0 if top or first else down - across)
        self._put(_CUSTOM, _cell(cells, _SUMS_ABOVE + 3) * inverse * share)
        self._put(_CUSTOM + 1, _cell(cells, _SUMS + 1) * inverse * share)
        self._put(_CUSTOM + 2, _cell(cells, _SUMS_LEFT + 35) * inverse * (1 - share))
        self._put(_CUSTOM + 3, _cell(cells, _SUMS + 33) * inverse * (1 - share))
        self._put(_CUSTOM + 4, apart)
        self._put(_CUSTOM + 5, apart * (share - np.float32(0.5)))
        for plane in range(4):
            self._put(_CUSTOM + 6 + plane, _cell(cells, _ERRORS + 64 * plane) * inverse)
        self._put(_CUSTOM + 10, (_cell(cells, _SUMS_ABOVE + 6) * 0 + _cell(cells, _SUMS + 36)) * inverse)
        self._put(_CUSTOM + 11, _cell(cells, _SUMS + 4) * inverse)
        features = self._custom()
        mean = self._bounded(base + self.means.predict(self.slots, features))
        self._put(_EXTRA, abs(apart))
        fraction = np.int64(abs(mean - lanes.floor(mean + np.float32(0.5))) * 10) & 7
        self.coder.pick(1, at(_LEFT_BIN, self.count + 1) << 3 | _bin(abs(apart) * 2))
        self._pick_neighbours(0, 1, 8, 0)
        self.coder.pick(3, (fraction << 3 | _bin(abs(apart) * 2)) << 3 | _bin(doubt_down + doubt_across - 2))
        self.coder.pick(4, _bin(_cell(cells, _EARLIER)) << 3 | _bin(_cell(cells, _NEAR)))
        value = self._code_near(channel, _DC, 0, self._value(0), mean, self._size_features(0))
        self._learn_mean(0, features, np.float32(value) - mean, self.T[15])
        self._keep(0, value, value - np.int64(lanes.floor(mean + np.float32(0.5))))


_IS_INTERIOR_INDEX = _IS_INTERIOR[_ZIGZAG].astype(np.int16)
