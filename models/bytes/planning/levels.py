"""What each level spends. Levels can be retuned freely, since every choice here is sent."""

from typing import NamedTuple

from mixcode.models.bytes.v1.parts import MAX_PLANS, PART_SIZE
from mixcode.models.bytes.v1.tables import TableSizes

DEFAULT_LEVEL = 6
CHUNK = 16384  # bytes that share a plan, at the least
LEAST_EXPECTED = 1 << 22  # bytes that a stream's tables are made for


class Effort(NamedTuple):
    counted: int
    direct: int
    expected_bytes: int
    history_length: int


class Level(NamedTuple):
    text: Effort
    binary: Effort  # it takes more steps a byte, and gains less from more contexts
    flag_range: int
    error_threshold: int
    bucket_bits: int  # for up to 4 MiB; larger blocks get more in proportion
    row_bits: int
    block_size: int = 1 << 24

    def sizes(self, count: int) -> TableSizes:
        buckets = self.bucket_bits + max((count - 1).bit_length() - 22, 0)
        return TableSizes(buckets, min(max(buckets + 2, 18), 22), self.row_bits).fitted(count)

    def memory(self, count: int) -> int:
        count = min(count, PART_SIZE)
        plans = min(count // CHUNK + 1, MAX_PLANS)
        return self.sizes(count).memory(count, plans) + 2 * count


_LEAST, _LIGHT, _MEDIUM = Effort(2, 1, 1, 0), Effort(3, 2, 1, 1), Effort(4, 2, 2, 2)
_HIGH, _HIGHER, _MOST = Effort(6, 3, 2, 2), Effort(9, 4, 3, 2), Effort(13, 4, 3, 2)

LEVELS = {
    1: Level(_LEAST, _LEAST, 10, 7, 15, 12),
    2: Level(_LEAST, _LEAST, 8, 5, 16, 13),
    3: Level(_LIGHT, _LEAST, 8, 5, 16, 13),
    4: Level(_LIGHT, _LIGHT, 8, 5, 16, 13),
    5: Level(_MEDIUM, _LIGHT, 9, 7, 16, 13),
    6: Level(_MEDIUM, _LIGHT, 8, 5, 17, 14),
    7: Level(_HIGH, _HIGH, 7, 4, 18, 14),
    8: Level(_HIGHER, _HIGHER, 6, 3, 19, 15, 1 << 25),
    9: Level(_MOST, _MOST, 4, 1, 20, 16, 1 << 25),
}
