"""A payload is a row of parts that share nothing, and a part is a row of pieces."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mixcode import Channel, compiled
from mixcode.models.bytes.v1 import pieces
from mixcode.models.bytes.v1.piece_coder import PieceCoder
from mixcode.models.bytes.v1.pieces import COPY, FIRST_PLAN, MOST_PLANS, STORED, Piece
from mixcode.models.bytes.v1.plan import Plan
from mixcode.models.bytes.v1.tables import Tables, TableSizes
from mixcode.models.bytes.v1.x86 import convert_addresses

PART_SIZE = 1 << 25  # a position in a match model's index has 26 bits
_SLICE = 1 << 18  # bytes coded between chances for Ctrl-C


class PartPlan(NamedTuple):
    """All that an encoder chooses for a part. The defaults are the blanks that a reader fills."""

    pieces: Sequence[Piece] = ()
    plans: Sequence[Plan] = (Plan(),) * MOST_PLANS
    sizes: TableSizes = TableSizes()


Planner = Callable[[NDArray[np.uint8]], PartPlan]


def code_bytes(channel: Channel, symbols: NDArray[np.uint8], planner: Planner) -> None:
    """A reader never calls the planner."""
    for start in range(0, len(symbols), PART_SIZE):
        data = symbols[start : start + PART_SIZE]
        _Part(channel, data, PartPlan() if channel.reading else planner(data)).code()


class _Part:
    """Sizes and plans are sent when a piece first needs them."""

    def __init__(self, channel: Channel, data: NDArray[np.uint8], chosen: PartPlan) -> None:
        self.channel, self.data = channel, data
        self.tables: Tables | None = None
        self.coders: dict[int, tuple[Plan, Any]] = {}
        self.pieces, self.plans, self.sizes = chosen

    def code(self) -> None:
        channel = self.channel
        given, start, distance = iter(self.pieces), 0, 0
        while start < len(self.data):
            outer = channel.label("settings")
            piece = next(given, Piece()).code(channel, start, len(self.data))
            if piece.method >= FIRST_PLAN and piece.method not in self.coders:
                self._add_coder(piece.method)
            channel.label(outer)
            if piece.method == STORED:
                pieces.code_stored(channel, self.data[start : piece.stop])
            elif piece.method == COPY:
                pieces.copy(channel, self.data, start, piece.stop, piece.distance)
            else:
                self._mix(*self.coders[piece.method], start, piece.stop, distance)
            start, distance = piece.stop, piece.distance

    def _add_coder(self, method: int) -> None:
        if self.tables is None:
            self.sizes = self.sizes.code(self.channel, len(self.data))
        plan = self.plans[method - FIRST_PLAN].code(self.channel)
        self.channel.reserve(self.sizes.memory(len(self.data), len(self.coders) + 1))
        self.tables = self.tables or Tables(self.sizes, len(self.data))
        self.coders[method] = plan, compiled(PieceCoder(plan, self.tables))

    def _mix(self, plan: Plan, coder: Any, start: int, stop: int, distance: int) -> None:
        assert self.tables is not None
        self.tables.extend_window(self.data, start, stop)
        if plan.x86 and not self.channel.reading:
            convert_addresses(self.data[start:stop], start, False)
        coder.resume(start, distance)
        for position in range(start, stop, _SLICE):
            coder.code(self.channel, self.data, min(position + _SLICE, stop))
        if plan.x86:
            convert_addresses(self.data[start:stop], start, True)
