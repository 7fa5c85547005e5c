"""What the kernels share."""

from typing import Any

import numpy as np

from mixcode import kernel, lanes
from mixcode.repeats.stretches import Bytes as Bytes
from mixcode.repeats.stretches import at as at

LANES = 16
NO_LANE = LANES

# Row `lane` is 1 in that lane; the row of NO_LANE is empty.
ONE_HOT = np.eye(LANES + 1, LANES, dtype=np.float32)

GOLDEN = np.uint64(0x9E3779B97F4A7C15)
SILVER = np.uint64(0x6A09E667F3BCC909)


@kernel
def word_at(data: Bytes, place: Any) -> Any:
    """Eight bytes as an int64, the first lowest."""
    return lanes.lane(lanes.reinterpret(lanes.load(data, place, 8), np.int64), 0)


@kernel
def one_hot(lane: int) -> lanes.Lanes:
    return lanes.load(ONE_HOT, lane * LANES, LANES)


@kernel
def scramble(value: Any) -> Any:
    """A hash whose high bits are the good ones."""
    return np.uint64(value) * GOLDEN


@kernel
def top_bits(value: Any, count: int) -> Any:
    return np.int64(value >> np.uint64(64 - count))
