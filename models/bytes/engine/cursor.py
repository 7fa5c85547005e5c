"""A place in the block, and what is known there about the byte to come."""

import zlib
from typing import Any

from mixcode import lanes, native
from mixcode.models.bytes.engine import sights
from mixcode.models.bytes.engine.basics import at
from mixcode.models.bytes.engine.contexts import Contexts, features_of
from mixcode.models.bytes.engine.features import ABOVE, GUESSES, Features, Lines, Records
from mixcode.models.bytes.engine.gate import Gate
from mixcode.models.bytes.engine.matches import MARGIN, Match
from mixcode.models.bytes.engine.shape import Shape
from mixcode.models.bytes.plan import Plan
from mixcode.models.bytes.tables import Tables


@native(boundscheck=False)
class Cursor:
    """It depends on the bytes alone, never on the network, so an encoder can run it ahead."""

    def __init__(self, plan: Plan, shape: Shape, tables: Tables) -> None:
        names, bits = plan.counted + plan.direct, tables.row_bits
        wanted = features_of(names) | (plan.guesses > 2) << ABOVE
        self.history, self.guesses = tables.history, shape.guesses
        lines, records = Lines(plan.delimiter), Records(plan.stride, plan.width)
        self.features = Features(wanted, lines, records, min(bits + 2, 16))
        self.contexts = Contexts(names, shape.contexts, zlib.crc32(bytes(plan.depths)))
        self.long = Match(tables.history, tables.long_index, plan.long_match)
        self.short = Match(tables.history, tables.short_index, plan.short_match)
        self.gate = Gate(min(bits + 1, 16), plan.boldness)
        self.position = 0

    def resume(self, start: int, distance: int) -> None:
        """With the distance of the copy that ended at `start`, if there was one."""
        self.position = start
        self.features.records.resume(MARGIN + start)
        if distance:
            self.long.resume(MARGIN + start - distance)

    def glance(self, sight: Any) -> None:
        """Note what a flag needs."""
        lanes.store(sight, sights.RISK, self.gate.risk(self.long, self.features.recent))
        lanes.store(sight, sights.FLAGGED, self.long.guess)

    def look(self, sight: Any) -> None:
        """Note what the network needs."""
        values = self.features.values
        lanes.store(
            values, GUESSES, self.long.strength() << 16 | self.short.guess << 8 | self.long.guess
        )
        self.contexts.hash(values, sight)
        self.long.settle(MARGIN + self.position - 1)
        lanes.store(sight, sights.LONG, self.long.guess)
        lanes.store(sight, sights.LONG_TRUST, self.long.trust())
        if self.guesses > 1:
            self.short.settle(MARGIN + self.position - 1)
            lanes.store(sight, sights.SHORT, self.short.guess)
            lanes.store(sight, sights.SHORT_TRUST, self.short.trust())
            lanes.store(sight, sights.ABOVE, at(values, ABOVE) & 255)

    def follow(self, byte: int) -> None:
        features, place = self.features, MARGIN + self.position
        lanes.store(self.history, place, byte)
        self.gate.learn(byte)
        features.follow(self.history, place, byte)
        self.long.follow(place, byte, features.recent, features.older)
        if self.guesses > 1:
            self.short.follow(place, byte, features.recent, features.older)
        self.position += 1
