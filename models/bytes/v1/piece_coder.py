"""The coding loop."""

from typing import Any

import numpy as np

from mixcode import Channel, lanes, native
from mixcode.models.bytes.v1.basics import NO_LANE, at
from mixcode.models.bytes.v1.contexts import byte_context
from mixcode.models.bytes.v1.contexts.model import ContextModel
from mixcode.models.bytes.v1.mixing.mixer import Mixer
from mixcode.models.bytes.v1.mixing.tree import INNER_NODE
from mixcode.models.bytes.v1.plan import Plan
from mixcode.models.bytes.v1.tables import Tables

_LEAD = 4  # bytes that an encoder's contexts are ahead, so that slots are in the cache when needed


@native(boundscheck=False)
class PieceCoder:
    """Codes pieces under one plan."""

    def __init__(self, plan: Plan, tables: Tables) -> None:
        self.contexts = ContextModel(plan, tables, plan.count_type())
        self.mixer = Mixer(plan, tables, plan.count_type())
        self.ring = lanes.aligned((_LEAD, byte_context.WIDTH), np.int64)
        self.unlearned = NO_LANE

    def resume(self, position: int, distance: int) -> None:
        self.contexts.resume(position, distance)

    def code(self, channel: Channel, data: Any, stop: int) -> None:
        """Code the part's next bytes, up to `stop`."""
        for position in range(self.contexts.position, stop):
            if channel.reading:
                ctx = self.ring[0]
                self.contexts.prepare_flag(ctx)
            else:
                ctx = self.ring[position & _LEAD - 1]
                self._look_ahead(data, min(position + _LEAD, stop))
            byte = self._code_byte(channel, ctx, at(data, position))
            channel.advance()
            if channel.reading:
                lanes.store(data, position, byte)
                self.contexts.update(byte)

    def _look_ahead(self, data: Any, stop: int) -> None:
        contexts, tree = self.contexts, self.mixer.tree
        while contexts.position < stop:
            ctx, byte = self.ring[contexts.position & _LEAD - 1], at(data, contexts.position)
            contexts.prepare_flag(ctx)
            if not at(ctx, byte_context.FLAG_MISS) or byte != at(ctx, byte_context.FLAG_BYTE):
                contexts.prepare_contexts(ctx)
                self.mixer.prefetch(ctx, 0)
                self.mixer.prefetch(ctx, max(tree.child(0, tree.lane(0, byte)) - INNER_NODE, 0))
            contexts.update(byte)

    def _code_byte(self, channel: Channel, ctx: Any, byte: int) -> Any:
        miss_probability, flagged = at(ctx, byte_context.FLAG_MISS), at(ctx, byte_context.FLAG_BYTE)
        if miss_probability and not channel.decide(miss_probability, byte != flagged):
            return flagged
        if channel.reading:
            self.contexts.prepare_contexts(ctx)
        child = INNER_NODE
        while child >= INNER_NODE:
            child = self._step(channel, ctx, child - INNER_NODE, byte)
        return child

    def _step(self, channel: Channel, ctx: Any, node: int, byte: int) -> int:
        """The last step is learned from only now, while a decoder waits for this one's slots."""
        mixer = self.mixer
        if channel.reading:
            mixer.prefetch(ctx, node)
        if self.unlearned != NO_LANE:
            mixer.learn(self.unlearned)
        logits = mixer.predict(ctx, node)
        self.unlearned = mixer.softmax.code(channel, logits, mixer.tree.lane(node, byte))
        return mixer.tree.child(node, self.unlearned)
