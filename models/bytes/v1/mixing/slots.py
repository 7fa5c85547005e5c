"""The hash table of what followed each context.

A bucket is one cache line: four 32-bit heads, of which the last is unused, then three rows of 16
log counts. A head is state (8 bits) | last two lanes (8) | check (16). A log count has 28
steps to a doubling.
"""

from itertools import accumulate, repeat
from operator import mul
from typing import Any

import numpy as np

from mixcode import kernel, lanes, native
from mixcode.models.bytes.v1.basics import LANES, ONE_HOT, at, top_bits

BUCKET_BYTES = 64
ERROR_BINS = 32  # steps in which the final probability of a lane scales its growth

_LOG_BASE = 1.025
_MAX_INCREMENT = 8.0  # what the largest error adds to a count that starts at 1
_HEADS = 4
_WAYS = np.array([0, 1, 2, 2**32 - 1], np.uint32)  # the unused head is never the least
_RECENCY = (ONE_HOT * 22).astype(np.uint8)
_ONE_HOT_BYTES = (ONE_HOT * 255).astype(np.uint8)

# A state is 8·visits + run, where run counts repeats of the last lane.
_MAX_VISITS, _LONGEST_RUN, _DETERMINISTIC = 31, 6, 7
_VISITS, _RUN = np.divmod(np.arange(256), 8)
_RUN_IF_REPEATED = np.where(_RUN == _DETERMINISTIC, _RUN, np.minimum(_RUN + 1, _LONGEST_RUN))
_NEXT_RUN = np.where(_VISITS == 0, _DETERMINISTIC, [np.zeros_like(_RUN), _RUN_IF_REPEATED])
_NEXT_STATE = (8 * np.minimum(_VISITS + 1, _MAX_VISITS) + _NEXT_RUN).T.ravel().astype(np.uint8)
_AGE = np.digitize(_VISITS, [1, 2, 3, 4, 6, 10, _MAX_VISITS])
_CONFIDENCE = (5 * _AGE + np.digitize(_RUN, [1, 2, 5, _DETERMINISTIC])).astype(np.uint8)
_HISTORY_CLASS = np.where(_VISITS < 2, _VISITS, 2 + (_RUN == _DETERMINISTIC)).astype(np.uint8)


def _growth() -> Any:
    """In 1/256 of a log count, by error bin and log count."""
    counts = np.array(list(accumulate(repeat(_LOG_BASE, 300), mul, initial=1.0)))
    increments = (np.arange(ERROR_BINS + 1) + 0.3) * (_MAX_INCREMENT / ERROR_BINS)
    grown = counts[:256] + increments[:, None]
    below = np.searchsorted(counts, grown, "right") - 1
    between = (grown - counts[below]) / (counts[below + 1] - counts[below])
    return (256 * (below - np.arange(256) + between)).astype(np.uint16)


_GROWTH = _growth()


@kernel
def last_lane(head: int) -> Any:
    return head >> 16 & 15


@kernel
def confidence(head: int) -> Any:
    return at(_CONFIDENCE, head >> 24)


@kernel
def history(head: int, count: int) -> Any:
    """The last one or two lanes, and whether the slot has seen none, one, several or a run."""
    return at(_HISTORY_CLASS, head >> 24) << 4 * count | head >> 16 & (1 << 4 * count) - 1


@native(boundscheck=False)
class Slots:
    """One plan's view of the table: the slots that its `count` contexts are in at this step."""

    def __init__(self, table: Any, count: int) -> None:
        self.log_counts = table
        self.heads = table.view(np.uint32)
        self.bits = (len(table) // BUCKET_BYTES).bit_length() - 1
        self.count = count
        self.open_places = np.zeros(count, np.int64)
        self.open_heads = np.zeros(count, np.int64)
        self.open_log_counts = lanes.aligned((count, LANES), np.uint8)

    def prefetch(self, key: Any) -> None:
        lanes.prefetch(self.log_counts, top_bits(key, self.bits) * BUCKET_BYTES)

    def open(self, context: int, key: Any) -> tuple[int, lanes.Lanes]:
        """The head of a key's slot, and its log counts with the last lane's raised.

        A new slot replaces the least visited.
        """
        bucket, check = top_bits(key, self.bits) * 4 * _HEADS, np.int64(key) >> 24 & 0xFFFF
        heads = lanes.load(self.heads, bucket, _HEADS)
        priority = lanes.select((heads & 0xFFFF) == np.uint32(check), 0, heads >> 24 << 2 | 1024)
        least = np.int64(~lanes.largest(~(priority | lanes.load(_WAYS, 0, _HEADS))))
        found, way = least & 1024 == 0, least & 3
        head = lanes.select(found, at(self.heads, bucket + way), check)
        kept = np.uint8(lanes.select(found, 255, 0))
        log_counts = lanes.load(self.log_counts, 4 * bucket + LANES * (way + 1), LANES) & kept
        lanes.store(self.open_places, context, bucket + way)
        lanes.store(self.open_heads, context, head)
        lanes.store(self.open_log_counts, context * LANES, log_counts)
        recency = lanes.load(_RECENCY, last_lane(head) * LANES, LANES) & kept
        return head, lanes.add_saturating(log_counts, recency)

    def learn(self, lane: int, error_bin: int, decay: lanes.Lanes, dither: int) -> None:
        """Raise the log count of the lane that came, and lower the others by `decay`."""
        chosen = lanes.load(_ONE_HOT_BYTES, lane * LANES, LANES)
        decay &= ~chosen
        for context in range(self.count):
            log_count = at(self.open_log_counts, context * LANES + lane)
            rise = np.uint8(at(_GROWTH, error_bin * 256 + log_count) + dither >> 8)
            log_counts = lanes.load(self.open_log_counts, context * LANES, LANES)
            lowered = lanes.subtract_saturating(log_counts, decay)
            log_counts = lanes.add_saturating(lowered, chosen & rise)
            place, head = at(self.open_places, context), at(self.open_heads, context)
            lanes.store(self.log_counts, 4 * place + 12 * (place & 3) + LANES, log_counts)

            last = last_lane(head)
            state = at(_NEXT_STATE, (head >> 24) * 2 + (last == lane))
            lanes.store(self.heads, place, state << 24 | last << 20 | lane << 16 | head & 0xFFFF)
