"""The large arrays that all the plans of a part share."""

from typing import NamedTuple

import numpy as np

from mixcode import Channel, DamagedError, lanes
from mixcode.models.bytes.v1.contexts.matches import MARGIN
from mixcode.models.bytes.v1.mixing.slots import BUCKET_BYTES

_SMALLEST = 8  # bits
_MAX_ROW_BITS = 18
_ROW_BYTES = 64
_MIXER_BYTES = 1 << 20  # at most, beside its biases


class TableSizes(NamedTuple):
    """Binary logarithms of the entries in each table."""

    bucket_bits: int = _SMALLEST
    index_bits: int = _SMALLEST
    row_bits: int = _SMALLEST

    def fitted(self, count: int) -> "TableSizes":
        """No larger than `count` bytes have any use for."""
        most = count.bit_length() + 2
        return TableSizes(*(max(min(bits, most), _SMALLEST) for bits in self))

    def memory(self, count: int, plans: int) -> int:
        shared = count + (BUCKET_BYTES << self.bucket_bits) + (8 << self.index_bits)
        return shared + plans * ((2 * _ROW_BYTES << self.row_bits) + _MIXER_BYTES)

    def code(self, channel: Channel, count: int) -> "TableSizes":
        sizes = TableSizes(*(_SMALLEST + channel.low_bits(bits - _SMALLEST, 4) for bits in self))
        if sizes != sizes.fitted(count) or sizes.row_bits > _MAX_ROW_BITS:
            raise DamagedError("the tables are too large for the block")
        return sizes


class Tables:
    def __init__(self, sizes: TableSizes, count: int) -> None:
        self.window = np.zeros(count + 2 * MARGIN, np.uint8)
        self.buckets = lanes.aligned(BUCKET_BYTES << sizes.bucket_bits, np.uint8)
        self.long_index, self.short_index = np.zeros((2, 1 << sizes.index_bits), np.uint32)
        self.row_bits = sizes.row_bits
