"""A payload is a row of parts that share nothing, and a part is a row of pieces."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from mixcode import Channel, DamagedError, compiled, kernel
from mixcode.models.bytes.v1.basics import Bytes, at
from mixcode.models.bytes.v1.contexts.matches import MARGIN
from mixcode.models.bytes.v1.piece_coder import PieceCoder
from mixcode.models.bytes.v1.plan import Plan
from mixcode.models.bytes.v1.tables import Tables, TableSizes
from mixcode.models.bytes.v1.x86 import convert_addresses
from mixcode.repeats.copies import code_distance

PART_SIZE = 1 << 25  # a position in a match model's index has 26 bits
_SLICE = 1 << 18  # bytes coded between chances for Ctrl-C
STORED, COPY, FIRST_PLAN = 0, 1, 2  # a piece is stored, copied or mixed under a plan
MAX_PLANS = 8
_NEW_PIECES = 1 << 27  # of 2**32


class Piece(NamedTuple):
    method: int = STORED
    stop: int = 0
    distance: int = 0


class PartPlan(NamedTuple):
    """All that an encoder chooses for a part. The defaults are the blanks that a reader fills."""

    pieces: Sequence[Piece] = ()
    plans: Sequence[Plan] = (Plan(),) * MAX_PLANS
    sizes: TableSizes = TableSizes()


Planner = Callable[[Bytes], PartPlan]
# Plans the bytes of a part up to a stop. None goes on under the last plan.
StreamPlanner = Callable[["Part", int], PartPlan | None]


def code_bytes(channel: Channel, symbols: Bytes, planner: Planner) -> None:
    """A reader never calls the planner."""
    for start in range(0, len(symbols), PART_SIZE):
        data = symbols[start : start + PART_SIZE]
        Part(data).code(channel, len(data), PartPlan() if channel.reading else planner(data))


class Part:
    """Sizes and plans are sent when a piece first needs them."""

    def __init__(self, data: Bytes) -> None:
        self.data, self.room = data, len(data)  # for all bytes that are mixed
        self.done = 0
        self.method: int | None = None  # of the last piece that was mixed
        self._sizes = TableSizes()
        self._tables: Tables | None = None
        self._coders: dict[int, tuple[Plan, Any]] = {}
        self._distance = self._mixed_up_to = 0

    def code(self, channel: Channel, stop: int, chosen: PartPlan) -> None:
        """Code the next bytes, up to `stop`."""
        given = iter(chosen.pieces)
        while self.done < stop:
            outer = channel.label("settings")
            piece = Piece(*_code_piece(channel, *next(given, Piece()), self.done, stop))
            if piece.method >= FIRST_PLAN and piece.method not in self._coders:
                self._add_coder(channel, piece.method, chosen)
            channel.label(outer)
            self.code_piece(channel, piece)

    def code_piece(self, channel: Channel, piece: Piece) -> None:
        if piece.method == STORED:
            _code_stored(channel, self.data[self.done : piece.stop])
        elif piece.method == COPY:
            _copy(channel, self.data, self.done, piece.stop, piece.distance)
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
        unmixed, self._mixed_up_to = slice(self._mixed_up_to, start), stop
        self._tables.window[MARGIN:][unmixed] = self.data[unmixed]  # stored and copied bytes
        if plan.x86 and not channel.reading:
            convert_addresses(self.data[start:stop], start, False)
        coder.resume(start, self._distance)
        for position in range(start, stop, _SLICE):
            coder.code(channel, self.data, min(position + _SLICE, stop))
        if plan.x86:
            convert_addresses(self.data[start:stop], start, True)


class Stream:
    """A part that grows from call to call, so that each call starts from all that came before."""

    carries_on = True

    def __init__(self, planner: StreamPlanner) -> None:
        self._planner = planner
        self._part: Part | None = None

    def code(self, channel: Channel, symbols: Bytes) -> None:
        while len(symbols):
            if self._part is None or self._part.done == PART_SIZE:
                channel.reserve(PART_SIZE)
                self._part = Part(np.zeros(PART_SIZE, np.uint8))
            part, start = self._part, self._part.done
            own, symbols = symbols[: PART_SIZE - start], symbols[PART_SIZE - start :]
            stop = start + len(own)
            part.data[start:stop] = own
            chosen = PartPlan() if channel.reading else self._planner(part, stop)
            if part.method is None or channel.decide(_NEW_PIECES, chosen is not None):
                part.code(channel, stop, chosen or PartPlan())
            else:
                part.code_piece(channel, Piece(part.method, stop))
            own[:] = part.data[start:stop]


@kernel
def _code_piece(
    channel: Channel, method: int, stop: int, distance: int, start: int, size: int
) -> tuple[int, int, int]:
    method = channel.count(method ^ COPY) ^ COPY
    is_last = channel.low_bits(stop == size, 1)
    stop = size if is_last else start + 1 + code_distance(channel, stop - start - 1)
    distance = 1 + code_distance(channel, distance - 1) if method == COPY else 0
    if method >= FIRST_PLAN + MAX_PLANS or stop > size or distance > start:
        raise DamagedError("a piece lies outside its block")
    return method, stop, distance


@kernel
def _code_stored(channel: Channel, piece: Bytes) -> None:
    """Four bytes at a time. Only the first word can lose part of a bit to rounding."""
    for start in range(0, len(piece), 4):
        stop, word = min(start + 4, len(piece)), 0
        spare = 32 - 8 * (stop - start)
        if channel.reading:
            word = channel.target() >> spare
        for index in range(start, stop):
            if channel.reading:
                piece[np.uint64(index)] = word >> 8 * (stop - 1 - index) & 255
            else:
                word = word << 8 | at(piece, index)
        channel.narrow(word << spare, word + 1 << spare)
        for _ in range(start, stop):
            channel.advance()


@kernel
def _copy(channel: Channel, data: Bytes, start: int, stop: int, distance: int) -> None:
    for index in range(start, stop):
        data[np.uint64(index)] = data[np.uint64(index - distance)]
        channel.advance()
