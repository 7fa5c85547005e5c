"""A part that grows from call to call, so that each call starts from all that came before."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from mixcode import Channel
from mixcode.models.bytes.v1.parts import PART_SIZE, Part, PartPlan
from mixcode.models.bytes.v1.pieces import Piece

# Plans the bytes of a part up to a stop. None goes on under the last plan.
StreamPlanner = Callable[[Part, int], PartPlan | None]

_NEW_PIECES = 1 << 27  # of 2**32


class Stream:
    carries_on = True

    def __init__(self, planner: StreamPlanner) -> None:
        self._planner = planner
        self._part: Part | None = None

    def code(self, channel: Channel, symbols: NDArray[np.uint8]) -> None:
        while len(symbols):
            if self._part is None or self._part.done == PART_SIZE:
                channel.reserve(PART_SIZE)
                self._part = Part(np.zeros(PART_SIZE, np.uint8))
            room = PART_SIZE - self._part.done
            self._add(channel, self._part, symbols[:room])
            symbols = symbols[room:]

    def _add(self, channel: Channel, part: Part, symbols: NDArray[np.uint8]) -> None:
        start, stop = part.done, part.done + len(symbols)
        part.data[start:stop] = symbols
        chosen = PartPlan() if channel.reading else self._planner(part, stop)
        if part.method is None or channel.decide(_NEW_PIECES, chosen is not None):
            part.code(channel, stop, chosen or PartPlan())
        else:
            part.code_piece(channel, Piece(part.method, stop))
        symbols[:] = part.data[start:stop]
