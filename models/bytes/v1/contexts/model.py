"""A place in the part, and what is known there about the byte to come."""

import zlib
from typing import Any

import numpy as np

from mixcode import lanes, native
from mixcode.models.bytes.v1.basics import at
from mixcode.models.bytes.v1.contexts import byte_context
from mixcode.models.bytes.v1.contexts.catalogue import ContextHashes, features_of
from mixcode.models.bytes.v1.contexts.features import ABOVE, EXPECTED, Features
from mixcode.models.bytes.v1.contexts.matches import MARGIN, VERIFIED, Match, MatchFlag
from mixcode.models.bytes.v1.plan import Plan
from mixcode.models.bytes.v1.tables import Tables
from mixcode.plugin import restore


@native(boundscheck=False)
class ContextModel:
    """It depends on the bytes alone, never on the mixer, so an encoder can run it ahead."""

    def __init__(self, plan: Plan, tables: Tables, count: type[int] = int) -> None:
        names, bits = plan.counted + plan.direct, tables.row_bits
        wanted = features_of(names) | (plan.expected_bytes > 2) << ABOVE
        self.window, self.expected_bytes = tables.window, count(plan.expected_bytes)
        self.features = Features(wanted, plan.delimiter, plan.stride, plan.width, min(bits + 2, 16))
        self.hashes = ContextHashes(names, count(len(names)), zlib.crc32(bytes(plan.depths)))
        self.long = Match(tables.window, tables.long_index, plan.long_match)
        self.short = Match(tables.window, tables.short_index, plan.short_match)
        self.flag = MatchFlag(min(bits + 1, 16), plan.flag_range)
        self.position = 0

    def resume(self, start: int, distance: int) -> None:
        """With the distance of the copy that ended at `start`, if there was one."""
        self.position = start
        self.features.records.column = (MARGIN + start) % max(self.features.records.stride, 1)
        if distance:
            self.long.resume(MARGIN + start - distance)

    def begin(self, blank: Features, position: int) -> None:
        """Go to a position, knowing nothing of the bytes before it. `blank` has seen none."""
        restore(self.features, blank)
        self.position = position
        self.long.key = self.short.key = np.uint64(0)
        self.long.resume(VERIFIED)
        self.short.resume(VERIFIED)

    def prepare_flag(self, ctx: Any) -> None:
        """Fill in what the match flag needs."""
        miss = self.flag.miss_probability(self.long, self.features.recent)
        lanes.store(ctx, byte_context.FLAG_MISS, miss)
        lanes.store(ctx, byte_context.FLAG_BYTE, self.long.expected)

    def prepare_contexts(self, ctx: Any) -> None:
        """Fill in what the mixer needs."""
        values = self.features.values
        expected = self.long.length_bin() << 16 | self.short.expected << 8 | self.long.expected
        lanes.store(values, EXPECTED, expected)
        self.hashes.hash(values, ctx)
        self.long.verify(MARGIN + self.position - 1)
        lanes.store(ctx, byte_context.LONG, self.long.expected)
        lanes.store(ctx, byte_context.LONG_STATE, self.long.state())
        if self.expected_bytes > 1:
            self.short.verify(MARGIN + self.position - 1)
            lanes.store(ctx, byte_context.SHORT, self.short.expected)
            lanes.store(ctx, byte_context.SHORT_STATE, self.short.state())
            lanes.store(ctx, byte_context.ABOVE, at(values, ABOVE) & 255)

    def update(self, byte: int) -> None:
        features, place = self.features, MARGIN + self.position
        lanes.store(self.window, place, byte)
        self.flag.update(byte)
        features.update(self.window, place, byte)
        self.long.update(place, byte, features.recent, features.older)
        if self.expected_bytes > 1:
            self.short.update(place, byte, features.recent, features.older)
        self.position += 1
