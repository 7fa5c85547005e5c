"""How residuals are distributed: for each context, learnt frequencies of 64 bins of cells.

Cells are numbered from the one that holds the centre. Bins widen away from it, and the first and
last stand for everything beyond.
"""

import functools

import numpy as np
from numpy.typing import NDArray

from mixcode import Channel, exact, lanes, native
from mixcode.lanes import Lanes

BINS = 64
STRIDE = BINS + 16  # room for the closing total, and alignment
TOTAL = 1 << 30
LEAST = 1 << 8  # of a bin's frequency
FIRST_SEEN, MAX_SEEN = 160, 4095  # a CDF moves by about one over its count of values

# Log2 of each bin's number of cells, from the centre up; the bins below mirror these.
_UPPER = [0] * 16 + [1] * 6 + [2] * 1 + [3] * 4 + [6, 7, 8, 9, 0]
BIN_BITS = np.array(_UPPER[::-1] + _UPPER)
_EDGES = np.concatenate(([0], np.cumsum(1 << BIN_BITS)))
REACH = int(_EDGES[BINS // 2])  # cells from -REACH to REACH - 1 have bins
FIRST_CELL = _EDGES - REACH
BIN_OF = np.repeat(np.arange(BINS, dtype=np.uint8), 1 << BIN_BITS)

LEVELS = 24  # quarter octaves of the scale, from 1/8 to 8 cells
PLACES = 16  # of the centre within its cell
# The smaller the scale, the more of the place's bits tell contexts apart.
PLACE_MASKS = np.repeat([15, 15, 14, 12, 8, 0], 4)
WIDE = LEVELS - 4  # from this level on, the bits of the place are free for another use


@functools.cache
def first_cdfs() -> NDArray[np.int32]:
    """Student's t with 4 degrees of freedom, whose mean size is 1, for each level and place."""
    levels, places = np.divmod(np.arange(LEVELS * PLACES)[:, None], PLACES)
    scales = np.ldexp(1 + (levels % 4 + 0.5) / 4, levels // 4 - 3)
    masks = PLACE_MASKS[levels]
    z = (FIRST_CELL - ((places & masks) + (PLACES - masks) / 2) / PLACES) / scales
    z = z * (1 + 0.08 / scales)  # some of a small scale is only rounding
    sine = z / np.sqrt(4 + z * z)
    below = 0.5 + sine * (3 - sine * sine) / 4
    spare = 256 * LEAST  # outliers are commoner than any such CDF expects
    cdfs = np.full((LEVELS * PLACES, STRIDE), TOTAL, np.int32)
    rising = np.maximum.accumulate(np.floor(below * (TOTAL - BINS * spare)), axis=1)
    cdfs[:, :BINS] = (rising + np.arange(BINS + 1) * spare)[:, :BINS]
    cdfs[:, 0] = 0
    return cdfs


@native(boundscheck=False)
class ResidualModel:
    def __init__(self) -> None:
        self.cdfs = lanes.aligned((LEVELS * PLACES, STRIDE), np.int32)
        self.cdfs[:] = first_cdfs()
        self.seen = np.full(LEVELS * PLACES, FIRST_SEEN)
        self.remaining = lanes.aligned(STRIDE, np.int32)
        self.context = 0
        self.left = TOTAL  # what exclusions have left

    def place(self, level: int, place: int, unusual: int) -> None:
        """`unusual` is how many octaves the scale lies above its long mean."""
        if level >= WIDE:
            place = min(max(unusual, -2), 2) + 2
        else:
            place &= lanes.load(PLACE_MASKS, level, 0)
        self.context, self.left = level * PLACES + place, TOTAL

    def bin_of(self, cell: int) -> int:
        return int(lanes.load(BIN_OF, min(max(cell, -REACH), REACH - 1) + REACH, 0))

    def cdf(self) -> Lanes:
        if self.left < TOTAL:
            return lanes.load(self.remaining, 0, BINS)
        return lanes.load(self.cdfs, self.context * STRIDE, BINS)

    def below(self, number: int) -> int:
        if self.left < TOTAL:
            return int(lanes.load(self.remaining, number, 0))
        return int(lanes.load(self.cdfs, self.context * STRIDE + number, 0))

    def frequency(self, number: int) -> int:
        return self.below(number + 1) - self.below(number)

    def exclude(self, number: int, frequency: int) -> None:
        above = lanes.ramp(np.int32, BINS) > number
        lanes.store(self.remaining, 0, self.cdf() - lanes.select(above, np.int32(frequency), 0))
        self.left -= frequency
        self.remaining[BINS] = self.left

    def code(self, channel: Channel, number: int) -> int:
        """Code a bin. Its ends are scaled to 2**32 and rounded up."""
        if channel.reading:
            number = lanes.count_true(self.cdf() <= (channel.target() * self.left >> 32)) - 1
        low, high = self.below(number), self.below(number + 1)
        if self.left < TOTAL:
            channel.narrow(-((-low << 32) // self.left), -((-high << 32) // self.left))
        else:
            channel.narrow(low << 2, high << 2)
        return number

    def update(self, number: int) -> None:
        seen = lanes.load(self.seen, self.context, 0)
        lanes.store(self.seen, self.context, min(seen + 1, MAX_SEEN))
        numbers = lanes.ramp(np.int32, BINS)
        target = numbers * LEAST + lanes.select(numbers > number, np.int32(TOTAL - BINS * LEAST), 0)
        cdf = lanes.load(self.cdfs, self.context * STRIDE, BINS)
        step = (target - cdf) >> exact.bit_length(seen)
        lanes.store(self.cdfs, self.context * STRIDE, cdf + step)
