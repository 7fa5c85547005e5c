"""The byte model's loop for one record at a time, which can forget the record again."""

from typing import Any

import numpy as np

from mixcode import Channel, lanes, native
from mixcode.models.bytes.v1.basics import NO_LANE, at, top_bits
from mixcode.models.bytes.v1.contexts.matches import MARGIN
from mixcode.models.bytes.v1.contexts.model import ContextModel
from mixcode.models.bytes.v1.mixing.slots import BUCKET_BYTES
from mixcode.models.bytes.v1.mixing.tree import INNER_NODE
from mixcode.models.bytes.v1.piece_coder import PieceCoder
from mixcode.models.bytes.v1.plan import Plan
from mixcode.models.bytes.v1.tables import Tables
from mixcode.repeats.stretches import move

GAP = 16  # zeros before each record in the window, as its contexts begin with
_NOTED = 1 << 17  # changes; with more, whole tables are copied about as fast


@native(boundscheck=False)
class Journal:
    """The places in a table that have changed."""

    def __init__(self) -> None:
        self.places, self.count = np.zeros(_NOTED, np.int32), 0

    def note(self, place: int) -> None:
        lanes.store(self.places, self.count & _NOTED - 1, place)
        self.count += 1

    def undo(self, table: Any, original: Any, width: int) -> None:
        if self.count > _NOTED:
            move(original, 0, table, 0, len(table))
        else:
            for index in range(self.count):
                start = at(self.places, index) * width
                move(original, start, table, start, width)
        self.count = 0


@native(boundscheck=False)
class RecordCoder(PieceCoder):
    def __init__(self, plan: Plan, tables: Tables) -> None:
        super().__init__(plan, tables)
        self.blank = ContextModel(plan, tables).features
        self.buckets, self.long, self.short = Journal(), Journal(), Journal()

    def begin(self, position: int) -> None:
        """A record knows nothing of the one before it."""
        self.contexts.begin(self.blank, position)
        self.unlearned = NO_LANE

    def code_record(self, channel: Channel, data: Any) -> None:
        contexts, ctx = self.contexts, self.ring[0]
        for index in range(len(data)):
            contexts.prepare_contexts(ctx)
            child = INNER_NODE
            while child >= INNER_NODE:
                if not channel.reading:
                    self.mixer.prefetch(ctx, child - INNER_NODE)
                child = self._step(channel, ctx, child - INNER_NODE, at(data, index))
                for context in range(self.mixer.counted):
                    self.buckets.note(at(self.mixer.slots.open_places, context) >> 4)
            channel.advance()
            lanes.store(data, index, child)
            self.long.note(top_bits(contexts.long.key, contexts.long.bits))
            self.short.note(top_bits(contexts.short.key, contexts.short.bits))
            contexts.update(child)

    def learn_records(self, channel: Channel, joined: Any, stops: Any) -> None:
        """Each record of `joined` has its gap before it."""
        start = 0
        for index in range(len(stops)):
            self.begin(start + GAP)
            self.code_record(channel, joined[start + GAP : stops[index]])
            if self.unlearned != NO_LANE:
                self.mixer.learn(self.unlearned)
            start = stops[index]

    def forget(self, start: int, buckets: Any, long: Any, short: Any) -> None:
        """Go back to these tables, from the record that began at `start`."""
        contexts = self.contexts
        self.buckets.undo(self.mixer.slots.log_counts, buckets, BUCKET_BYTES)
        self.long.undo(contexts.long.index, long, 1)
        self.short.undo(contexts.short.index, short, 1)
        contexts.window[MARGIN + start : MARGIN + contexts.position] = 0
        self.mixer.steps = 1
