"""The hash table of what followed each context.

A bucket is one cache line: four 32-bit heads, of which the last is unused, then three rows of 16
levels. A head is state (8 bits) | last two lanes (8) | check (16). A level is the logarithm of a
count, 28 steps to a doubling.
"""

from itertools import accumulate, repeat
from operator import mul
from typing import Any

import numpy as np

from mixcode import kernel, lanes, native
from mixcode.models.bytes.engine.basics import LANES, ONE_HOT, at, top_bits

BUCKET_BYTES = 64
SURPRISES = 32  # steps in which the final probability of a lane scales its growth

_LEVEL_RATIO = 1.025
_WHOLE_VISIT = 8.0  # what a total surprise adds to a count that starts at 1
_HEADS = 4
_WAYS = np.array([0, 1, 2, 2**32 - 1], np.uint32)  # the unused head is never the least
_RECENCY = (ONE_HOT * 22).astype(np.uint8)
_ONE_HOT_BYTES = (ONE_HOT * 255).astype(np.uint8)

# A state is 8·visits + run, where run counts repeats of the last lane.
_MOST_VISITS, _LONGEST_RUN, _ALWAYS = 31, 6, 7


def _next_state(state: int, repeated: bool) -> int:
    visits, run = divmod(state, 8)
    if visits == 0 or (repeated and run == _ALWAYS):
        run = _ALWAYS
    else:
        run = min(run + 1, _LONGEST_RUN) if repeated else 0
    return 8 * min(visits + 1, _MOST_VISITS) + run


def _confidence(state: int) -> int:
    visits, run = divmod(state, 8)
    age = sum(visits >= bound for bound in (1, 2, 3, 4, 6, 10, _MOST_VISITS))
    return 5 * age + sum(run >= bound for bound in (1, 2, 5, _ALWAYS))


def _steadiness(state: int) -> int:
    visits, run = divmod(state, 8)
    return visits if visits < 2 else 2 + (run == _ALWAYS)


def _growth() -> Any:
    """In 1/256 of a level, by surprise and level."""
    counts = np.array(list(accumulate(repeat(_LEVEL_RATIO, 300), mul, initial=1.0)))
    grown = counts[:256] + (np.arange(SURPRISES + 1)[:, None] + 0.3) * (_WHOLE_VISIT / SURPRISES)
    below = np.searchsorted(counts, grown, "right") - 1
    between = (grown - counts[below]) / (counts[below + 1] - counts[below])
    return (256 * (below - np.arange(256) + between)).astype(np.uint16)


_NEXT_STATE = np.array([_next_state(i // 2, i % 2 == 1) for i in range(512)], np.uint8)
_CONFIDENCE = np.array([_confidence(state) for state in range(256)], np.uint8)
_STEADINESS = np.array([_steadiness(state) for state in range(256)], np.uint8)
_GROWTH = _growth()


@kernel
def last_lane(head: int) -> Any:
    return head >> 16 & 15


@kernel
def confidence(head: int) -> Any:
    return at(_CONFIDENCE, head >> 24)


@kernel
def recent_lanes(head: int, count: int) -> Any:
    """The last one or two lanes, and whether the slot has seen none, one, several or a run."""
    return at(_STEADINESS, head >> 24) << 4 * count | head >> 16 & (1 << 4 * count) - 1


@native(boundscheck=False)
class Slots:
    """One plan's view of the table: the slots that its `count` contexts are in at this step."""

    def __init__(self, table: Any, count: int) -> None:
        self.levels = table
        self.heads = table.view(np.uint32)
        self.bits = (len(table) // BUCKET_BYTES).bit_length() - 1
        self.count = count
        self.open_places = np.zeros(count, np.int64)
        self.open_heads = np.zeros(count, np.int64)
        self.open_levels = lanes.aligned((count, LANES), np.uint8)

    def request(self, key: Any) -> None:
        lanes.prefetch(self.levels, top_bits(key, self.bits) * BUCKET_BYTES)

    def open(self, context: int, key: Any) -> tuple[int, lanes.Lanes]:
        """The head of a key's slot, and its levels with the last lane's raised.

        A new slot replaces the least visited.
        """
        bucket, check = top_bits(key, self.bits) * 4 * _HEADS, np.int64(key) >> 24 & 0xFFFF
        heads = lanes.load(self.heads, bucket, _HEADS)
        worth = lanes.select((heads & 0xFFFF) == np.uint32(check), 0, heads >> 24 << 2 | 1024)
        least = np.int64(~lanes.largest(~(worth | lanes.load(_WAYS, 0, _HEADS))))
        found, way = least & 1024 == 0, least & 3
        head = lanes.select(found, at(self.heads, bucket + way), check)
        kept = np.uint8(lanes.select(found, 255, 0))
        levels = lanes.load(self.levels, 4 * bucket + LANES * (way + 1), LANES) & kept
        lanes.store(self.open_places, context, bucket + way)
        lanes.store(self.open_heads, context, head)
        lanes.store(self.open_levels, context * LANES, levels)
        recency = lanes.load(_RECENCY, last_lane(head) * LANES, LANES) & kept
        return head, lanes.add_saturating(levels, recency)

    def learn(self, lane: int, surprise: int, fading: lanes.Lanes, dither: int) -> None:
        """Raise the level of the lane that came, and lower the others by `fading`."""
        chosen = lanes.load(_ONE_HOT_BYTES, lane * LANES, LANES)
        fading &= ~chosen
        for context in range(self.count):
            level = at(self.open_levels, context * LANES + lane)
            rise = np.uint8(at(_GROWTH, surprise * 256 + level) + dither >> 8)
            levels = lanes.load(self.open_levels, context * LANES, LANES)
            levels = lanes.add_saturating(lanes.subtract_saturating(levels, fading), chosen & rise)
            place, head = at(self.open_places, context), at(self.open_heads, context)
            lanes.store(self.levels, 4 * place + 12 * (place & 3) + LANES, levels)

            last = last_lane(head)
            state = at(_NEXT_STATE, (head >> 24) * 2 + (last == lane))
            lanes.store(self.heads, place, state << 24 | last << 20 | lane << 16 | head & 0xFFFF)
