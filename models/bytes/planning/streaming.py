"""Planning a stream, whose calls may be far too short to tell their kind."""

import numpy as np

from mixcode.models.bytes.planning import cutting
from mixcode.models.bytes.planning.kinds import ByteStructure, Kind
from mixcode.models.bytes.planning.levels import LEAST_EXPECTED, Level
from mixcode.models.bytes.planning.plans import choose_plan
from mixcode.models.bytes.v1.parts import FIRST_PLAN, PART_SIZE, Part, PartPlan, Piece
from mixcode.models.bytes.v1.plan import Plan

_WORTH_CUTTING = 1 << 12  # bytes in a call
_FIRST_REVIEW = 1 << 12  # bytes of short calls, after which their kind is looked at
_RECENT = 1 << 16


class StreamingPlanner:
    def __init__(self, level: Level) -> None:
        self._level = level
        self._known: dict[ByteStructure, Plan] = {}
        self._review = _FIRST_REVIEW

    def __call__(self, part: Part, stop: int) -> PartPlan | None:
        start = part.done
        if not start:
            self._known, self._review = {}, _FIRST_REVIEW
        if stop - start >= _WORTH_CUTTING:
            found = cutting.cut(part.data[start:stop], self._level, self._known).pieces
            pieces = [piece._replace(stop=start + piece.stop) for piece in found]
        elif part.method is None or stop >= self._review:
            pieces = [Piece(self._method(part, stop), stop)]
        else:
            return None
        sizes = self._level.sizes(min(max(2 * stop, LEAST_EXPECTED), PART_SIZE))
        return PartPlan(pieces, list(self._known.values()), sizes)

    def _method(self, part: Part, stop: int) -> int:
        """By the recent bytes, if there are enough."""
        if stop >= self._review:
            self._review = stop + min(3 * stop, 16 * _RECENT)
            recent = part.data[max(stop - _RECENT, 0) : stop]
            methods = [piece.method for piece in cutting.cut(recent, self._level, self._known)[0]]
            if mixed := [method for method in methods if method >= FIRST_PLAN]:
                return mixed[-1]
        if not self._known:
            text = ByteStructure(Kind.TEXT)
            self._known[text] = choose_plan(self._level, text, np.ones(256, np.int64))
        return part.method or FIRST_PLAN
