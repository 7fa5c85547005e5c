"""The model of a block's coefficients.

First comes the number of nonzeros in the interior, and then those in zigzag order. The first row
and column follow, each foretold by continuity with the block beside it, and last DC. For each, one
regression gives the mean and another the size of the error.
"""

from typing import Any

import numpy as np

from mixcode import Channel, Constant, DamagedError, compiled, kernel, lanes, native
from mixcode.models.bytes.v1.basics import LANES, at
from mixcode.models.file.v2.jpeg import features as f
from mixcode.models.file.v2.jpeg import residuals
from mixcode.models.file.v2.jpeg.markers import Frame
from mixcode.models.file.v2.jpeg.residuals import Regression, SignCoder, level_of

_F = np.float32
_COUNT, _SLOTS = 64, 65  # a regression for each place, and one more
_INNER, _EDGE, _DC, _NUMBER, _REACH, _KINDS = range(6)
_STRIP, _STRIPS = 16, 64  # blocks in a strip's width, and strips that learn apart
_BIN = np.searchsorted([1, 2, 3, 4, 6, 9, 16], np.arange(64), "right")
_FINE_EDGES = 2, 3, 4, 5, 6, 7, 8, 10, 12, 14, 17, 20, 24, 29, 35
_FINE_BIN = np.searchsorted(_FINE_EDGES, np.arange(64), "right")


def code_coefficients(
    channel: Channel, frame: Frame, coefficients: Any, effort: int, shared: dict[Any, Any]
) -> None:
    """What is learnt from one picture serves the block's next."""
    coder = shared[effort, _Blocks] = shared.get((effort, _Blocks)) or compiled(_Blocks(effort))
    near = coder.near
    near.coefficients = coefficients
    near.errors = np.zeros(64 * (frame.blocks + 1), np.int16)
    coder.counts = np.zeros(4 * (frame.blocks + 1), np.float32)
    for number, each in enumerate(frame.components):
        near.steps[:] = frame.quantisers[each.quantiser][f.INDEX]
        near.inverses[:] = 1 / near.steps
        near.sums = np.zeros(64 * each.columns, np.float32)
        rows, columns = np.indices((each.rows, each.columns), sparse=True)
        earlier = np.full((2, each.rows, each.columns), frame.blocks)
        for places, other in zip(earlier, frame.components[:number][::-1], strict=False):
            down = (2 * rows + 1) * other.rows // (2 * each.rows)
            places[:] = other.first + down * other.columns + columns * other.columns // each.columns
        luma = frame.components[0]
        halved = effort and luma.columns == 2 * each.columns and luma.rows % each.rows == 0
        near.halved = luma.rows // each.rows if halved else 0
        for row in range(each.rows):
            first = each.first + row * each.columns
            near.luma = row * near.halved * luma.columns
            coder.code_row(channel, min(number, 2), first, row == 0, *earlier[:, row])


@kernel
def _bin(size: Any) -> int:
    return int(at(_BIN, min(int(size), 63)))


@kernel
def _nearest(mean: Any) -> int:
    return int(lanes.floor(mean + _F(0.5)))


@native(boundscheck=False)
class _Blocks:
    def __init__(self, effort: int) -> None:
        means, sizes = np.zeros((2, 3, _SLOTS, LANES))
        means[:, f.EDGES, :8] = -0.5, 0.15, 0, 0, 0, 0, 0.5, 0.15
        means[:, 0, :4], means[:, _COUNT, :4], sizes[:] = 0.4, 0.25, 0.06
        self.effort = Constant(effort)
        self.means, self.sizes = Regression(means, 0.016, 0.08), Regression(sizes, 0.00025, 0.012)
        self.local = Regression(np.zeros(3 * _SLOTS * LANES * _STRIPS**effort), 0.02, 0.02)
        self.coder = (residuals.DeepSizeCoder if effort else residuals.SizeCoder)(2 * _KINDS)
        self.signs, self.near = SignCoder(2 * _KINDS * 512), f.Neighbourhood()
        self.counts = np.zeros(1, np.float32)  # each block's count, its error, and its reach
        self.slots = self.kinds = self.strip = self.count = 0
        self.general = _F(0)

    def code_row(
        self, channel: Channel, component: int, first: int, top: bool, earlier: Any, earliest: Any
    ) -> None:
        self.slots, self.kinds = component * _SLOTS, _KINDS * (component > 0)
        for column in range(len(earlier)):
            self.near.move_to(first, column, top, at(earlier, column), at(earliest, column))
            self.strip = column // _STRIP % _STRIPS * 3 * _SLOTS
            self._code_count(channel)
            if self.count:
                self._code_interior(channel)
            self._code_edges(channel)
            self._code_dc(channel, top, column == 0)
            self.near.leave(column)

    def _mean(self, slot: int, features: lanes.Lanes) -> Any:
        """With effort, a second regression for this strip of the picture corrects the first."""
        mean = self.general = self.means.predict(self.slots + slot, features)
        if self.effort:
            mean += self.local.predict(self.strip + self.slots + slot, features)
        return lanes.minimum(lanes.maximum(mean, _F(-16000)), _F(16000))

    def _learn_mean(self, slot: int, features: lanes.Lanes, value: Any, mean: Any) -> None:
        error = _F(value) - mean
        scale = _F(1) / (lanes.total(features * features) + error * error + _F(4))
        self.means.learn(self.slots + slot, features, (_F(value) - self.general) * scale, -8.0)
        if self.effort:
            self.local.learn(self.strip + self.slots + slot, features, error * scale, -8.0)

    def _code_size(
        self, channel: Channel, kind: int, slot: int, size: int, features: Any, context: int
    ) -> tuple[int, int]:
        """With the level that was expected, which joins the `context`."""
        expected = self.sizes.predict(self.slots + slot, features)
        level = level_of(expected)
        self.coder.pick(2, context << 5 | level >> 2)
        size = self.coder.code(channel, self.kinds + kind, level, features, size)
        scale = expected + _F(0.6)
        step = min(_F(size) - expected, _F(3) * scale)
        step /= scale * scale + lanes.total(features * features) * _F(0.02)
        self.sizes.learn(self.slots + slot, features, step, 0.0)
        return size, level

    @kernel(inline=False)
    def _code_near(
        self, channel: Channel, kind: int, slot: int, value: int, mean: Any, context: int
    ) -> int:
        """As its distance from the nearest whole number to the mean, and then its side."""
        centre = _nearest(mean)
        features = self.near.custom() if slot == _COUNT else self.near.size_features(slot)
        size, level = self._code_size(channel, kind, slot, abs(value - centre), features, context)
        if size == 0:
            return centre
        away = -1 if mean < 0 else 1
        fraction = min(int(((mean - _F(centre)) * _F(away) + _F(0.5)) * _F(6)), 5)
        context = (fraction * 5 + min(abs(centre), 4)) * 2 + (size == abs(centre))
        context = (self.kinds + kind) * 512 + context * 8 + min(max(level - 40 >> 3, 0), 7)
        inward = self.signs.code(channel, context, int((value - centre) * away < 0))
        return centre + away * size * (1 - 2 * inward)

    def _count_of(self, block: int, field: int) -> Any:
        return lanes.load(self.counts, 4 * at(self.near.blocks, block) + field, 0)

    def _code_count(self, channel: Channel) -> None:
        near = self.near
        for block in range(f.NEIGHBOURS):
            near.put(f.CUSTOM + block, self._count_of(block, 0))
            near.put(f.CUSTOM + f.NEIGHBOURS + block, self._count_of(block, 1))
        near.put(f.CUSTOM + LANES - 1, 1.0)
        features = near.custom()
        mean = min(max(self._mean(_COUNT, features), _F(0)), _F(49))
        above, left = self._count_of(f.UP, 0), self._count_of(f.BACK, 0)
        near.put(f.CUSTOM, lanes.absolute(features))
        near.put(f.CUSTOM, lanes.splat(_F(0), 6))
        near.put(f.CUSTOM, abs(above - left))
        near.put(f.CUSTOM + 1, lanes.sqrt(mean))
        self.coder.pick(1, _bin(above) << 8 | _bin(left) << 5 | min(int(mean * _F(2)), 31))
        count = self._code_near(channel, _NUMBER, _COUNT, near.count(), mean, _nearest(mean))
        if not 0 <= count <= 49:
            raise DamagedError("a JPEG's block has too many coefficients")
        self._learn_mean(_COUNT, features, count, mean)
        lanes.store(self.counts, 4 * near.block, count)
        lanes.store(self.counts, 4 * near.block + 1, _F(count) - mean)
        self.count = count

    def _code_interior(self, channel: Channel) -> None:
        """The nonzeros that are left are shared out by where the neighbours have theirs."""
        near, left, rest = self.near, self.count, self.near.share_out()
        for index in range(49):
            place = at(f.INTERIOR, index)
            share = near.cell(f.SHARES + place)
            chance, rest = share * _F(left) / max(rest, share), rest - share
            near.put(f.EXTRA + place, chance * chance + chance)
            if self.effort:
                near.put(f.FORETOLD + place, abs(self._mean(place, near.mean_features(place))))
            self.coder.pick(1, index << 4 | at(_FINE_BIN, left))
            value, features = near.value(place), near.size_features(place)
            context = min(int(chance * _F(12)), 15) << 2 | min(left - 1, 3)
            size, level = self._code_size(channel, _INNER, place, abs(value), features, context)
            if size:
                self._code_sign(channel, place, value, size, level)
                left -= 1
                if left == 0:
                    return

    def _code_sign(self, channel: Channel, place: int, value: int, size: int, level: int) -> None:
        features = self.near.mean_features(place)
        mean = self._mean(place, features)
        context = min(max(level_of(abs(mean)) - max(level, 56) + 48 >> 2, 0), 15) << 3 | _bin(size)
        against = int((value < 0) != (mean < 0))
        against = self.signs.code(channel, (self.kinds + _INNER) * 512 + context, against)
        value = -size if against != (mean < 0) else size
        self._learn_mean(place, features, value, mean)
        self.near.keep(place, value, value)

    def _code_reach(self, channel: Channel) -> int:
        """How far the edges go, in a block with an empty interior."""
        near, above, left = self.near, self._count_of(f.UP, 2), self._count_of(f.BACK, 2)
        down = abs(near.cell(f.SUMS_ABOVE + 6)) * lanes.load(near.inverses, 1, 0)
        across = abs(near.cell(f.SUMS_LEFT + 38)) * lanes.load(near.inverses, 8, 0)
        self.coder.pick(1, int(above * 64 + left * 8 + self._count_of(f.EARLIER, 2)))
        self.coder.pick(2, _bin(down + down) << 3 | _bin(across + across))
        features = near.size_features(1)
        return min(self.coder.code(channel, self.kinds + _REACH, 56, features, near.reach()), 7)

    def _code_edges(self, channel: Channel) -> None:
        near, reach, reached = self.near, 7 if self.count else self._code_reach(channel), 0
        for index in range(14 - 2 * reach, 14):
            place = at(f.EDGES, index)
            features = near.mean_features(place)
            mean = self._mean(place, features)
            near.put(f.EXTRA + place, abs(mean))
            owed = 0 if self.count or reached else 1 + (index & 1)
            self.coder.pick(1, (index << 4 | at(_FINE_BIN, self.count + 1)) << 2 | owed)
            context = min(int(abs(mean) * _F(6)), 20) * 3 + owed
            value = self._code_near(channel, _EDGE, place, near.value(place), mean, context)
            self._learn_mean(place, features, value, mean)
            near.keep(place, value, value - _nearest(mean))
            reached = max(reached, 7 - (index >> 1) if value else 0)
        lanes.store(self.counts, 4 * near.block + 2, reached)

    def _code_dc(self, channel: Channel, top: bool, first: bool) -> None:
        near = self.near
        base, apart = near.prepare_dc(top, first)
        features = near.custom()
        step = self._mean(0, features)
        mean, disagreement = base + step, _bin(apart + apart)
        near.put(f.EXTRA, apart)
        self.coder.pick(1, at(_FINE_BIN, self.count + 1) << 3 | disagreement)
        context = int(abs(mean - _F(_nearest(mean))) * _F(10)) << 3 & 63 | disagreement
        value = self._code_near(channel, _DC, 0, near.value(0), mean, context)
        self._learn_mean(0, features, _F(value) - base, step)
        near.keep(0, value, value - _nearest(mean))
