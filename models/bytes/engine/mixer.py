"""The coding loop."""

from typing import Any

import numpy as np

from mixcode import Channel, lanes, native
from mixcode.models.bytes.engine import sights
from mixcode.models.bytes.engine.basics import NO_LANE, at
from mixcode.models.bytes.engine.cursor import Cursor
from mixcode.models.bytes.engine.network import Network
from mixcode.models.bytes.engine.shape import shape_of
from mixcode.models.bytes.engine.tree import PAGE
from mixcode.models.bytes.plan import Plan
from mixcode.models.bytes.tables import Tables

_LEAD = 4  # bytes that an encoder's cursor is ahead, so that slots are in the cache when needed


@native(boundscheck=False)
class Mixer:
    """Codes pieces under one plan."""

    def __init__(self, plan: Plan, tables: Tables) -> None:
        shape = shape_of(plan)
        self.cursor = Cursor(plan, shape, tables)
        self.network = Network(plan, shape, tables)
        self.sights = lanes.aligned((_LEAD, sights.WIDTH), np.int64)
        self.unlearned = NO_LANE

    def resume(self, position: int, distance: int) -> None:
        self.cursor.resume(position, distance)

    def code(self, channel: Channel, data: Any, stop: int) -> None:
        """Code the block's bytes from the cursor up to `stop`."""
        for position in range(self.cursor.position, stop):
            if channel.reading:
                sight = self.sights[0]
                self.cursor.glance(sight)
            else:
                sight = self.sights[position & _LEAD - 1]
                self._scout(data, min(position + _LEAD, stop))
            byte = self._code_byte(channel, sight, at(data, position))
            channel.advance()
            if channel.reading:
                lanes.store(data, position, byte)
                self.cursor.follow(byte)

    def _scout(self, data: Any, stop: int) -> None:
        cursor, tree = self.cursor, self.network.tree
        while cursor.position < stop:
            sight, byte = self.sights[cursor.position & _LEAD - 1], at(data, cursor.position)
            cursor.glance(sight)
            if not at(sight, sights.RISK) or byte != at(sight, sights.FLAGGED):
                cursor.look(sight)
                self.network.request(sight, 0)
                self.network.request(sight, max(tree.child(0, tree.lane(0, byte)) - PAGE, 0))
            cursor.follow(byte)

    def _code_byte(self, channel: Channel, sight: Any, byte: int) -> Any:
        risk, flagged = at(sight, sights.RISK), at(sight, sights.FLAGGED)
        if risk and not channel.decide(risk, byte != flagged):
            return flagged
        if channel.reading:
            self.cursor.look(sight)
        child = PAGE
        while child >= PAGE:
            child = self._step(channel, sight, child - PAGE, byte)
        return child

    def _step(self, channel: Channel, sight: Any, page: int, byte: int) -> int:
        """The last step is learned from only now, while a decoder waits for this one's slots."""
        network = self.network
        if channel.reading:
            network.request(sight, page)
        if self.unlearned != NO_LANE:
            network.learn(self.unlearned)
        logits = network.predict(sight, page)
        self.unlearned = network.softmax.code(channel, logits, network.tree.lane(page, byte))
        return network.tree.child(page, self.unlearned)
