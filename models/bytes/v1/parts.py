"""A payload is a row of parts that share nothing, and a part is a row of pieces."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mixcode import Channel, compiled
from mixcode.models.bytes.v1 import pieces
from mixcode.models.bytes.v1.piece_coder import PieceCoder
from mixcode.models.bytes.v1.pieces import COPY, FIRST_PLAN, MAX_PLANS, STORED, Piece
from mixcode.models.bytes.v1.plan import Plan
from mixcode.models.bytes.v1.tables import Tables, TableSizes
from mixcode.models.bytes.v1.x86 import convert_addresses

PART_SIZE = 1 << 25  # a position in a match model's index has 26 bits
_SLICE = 1 << 18  # bytes coded between chances for Ctrl-C


class PartPlan(NamedTuple):
    """All that an encoder chooses for a part. The defaults are the blanks that a reader fills."""

    pieces: Sequence[Piece] = ()
    plans: Sequence[Plan] = (Plan(),) * MAX_PLANS
    sizes: TableSizes = TableSizes()


Planner = Callable[[NDArray[np.uint8]], PartPlan]


def code_bytes(channel: Channel, symbols: NDArray[np.uint8], planner: Planner) -> None:
    """A reader never calls the planner."""
    for start in range(0, len(symbols), PART_SIZE):
        data = symbols[start : start + PART_SIZE]
        Part(data).code(channel, len(data), PartPlan() if channel.reading else planner(data))


class Part:
    """Sizes and plans are sent when a piece first needs them."""

    def __init__(self, data: NDArray[np.uint8]) -> None:
        self.data, self.room = data, len(data)  # for all bytes that are mixed
        self.done = 0
        self.method: int | None = None  # of the last piece that was mixed
        self._sizes = TableSizes()
        self._tables: Tables | None = None
        self._coders: dict[int, tuple[Plan, Any]] = {}
        self._distance = 0

    def code(self, channel: Channel, stop: int, chosen: PartPlan) -> None:
        """Code the next bytes, up to `stop`."""
        given = iter(chosen.pieces)
        while self.done < stop:
            outer = channel.label("settings")
            piece = next(given, Piece()).code(channel, self.done, stop)
            if piece.method >= FIRST_PLAN and piece.method not in self._coders:
                self._add_coder(channel, piece.method, chosen)
            channel.label(outer)
            self.code_piece(channel, piece)

    def code_piece(self, channel: Channel, piece: Piece) -> None:
        if piece.method == STORED:
            pieces.code_stored(channel, self.data[self.done : piece.stop])
        elif piece.method == COPY:
            pieces.copy(channel, self.data, self.done, piece.stop, piece.distance)
        else:
            self._mix(channel, *self._coders[piece.method], self.done, piece.stop)
            self.method = piece.method
        self.done, self._distance = piece.stop, piece.distance

    def _add_coder(self, channel: Channel, method: int, chosen: PartPlan) -> None:
        if self._tables is None:
            self._sizes = chosen.sizes.code(channel, self.room)
        plan = chosen.plans[method - FIRST_PLAN].code(channel)
        channel.reserve(self._sizes.memory(self.room, len(self._coders) + 1))
        self._tables = self._tables or Tables(self._sizes, self.room)
        self._coders[method] = plan, compiled(PieceCoder(plan, self._tables))

    def _mix(self, channel: Channel, plan: Plan, coder: Any, start: int, stop: int) -> None:
        assert self._tables is not None
        self._tables.extend_window(self.data, start, stop)
        if plan.x86 and not channel.reading:
            convert_addresses(self.data[start:stop], start, False)
        coder.resume(start, self._distance)
        for position in range(start, stop, _SLICE):
            coder.code(channel, self.data, min(position + _SLICE, stop))
        if plan.x86:
            convert_addresses(self.data[start:stop], start, True)
