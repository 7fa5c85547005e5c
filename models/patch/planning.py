"""What to copy from a reference, and how much of it to learn from."""

from bisect import bisect_right
from functools import cached_property, partial
from typing import Any, Self

import numpy as np

from mixcode.models.bytes.planning.cutting import cut
from mixcode.models.bytes.planning.levels import LEVELS
from mixcode.models.bytes.v1.parts import PART_SIZE
from mixcode.models.patch.v1 import MAX_LEARNT, Patch, code_literals, code_patch, find_lessons
from mixcode.models.survey.trials import coded_bits
from mixcode.plugin import Copies
from mixcode.repeats.alignment import Aligner
from mixcode.repeats.copies import Bytes

_SIZES = [0, *(8 << bits for bits in range(22))]
_MOST_RUNS = 1 << 16  # that get a context, since each takes a call
_MOST_MIXED = 1 << 20  # literals at level 0
_SHORT_RUN = 16  # literals, on average
_SAMPLE = 1 << 18
_RELATED = 0.25  # of the data that is copied, past which the reference is sure to teach something
_PENALTY, _SHORTEST = 3, 56


class PatchPlanner:
    """The blocks of a stream share one, and so one index, which the survey builds."""

    def __init__(self, reference: Bytes, level: int, code_bytes: Any) -> None:
        self._reference, self._level, self._code = reference, max(level, 1), code_bytes
        self._most_mixed = PART_SIZE if level else _MOST_MIXED

    def __deepcopy__(self, memo: Any) -> Self:
        return self

    def memory(self, count: int) -> int:
        mixed = min(count, self._most_mixed)
        return LEVELS[self._level].memory(mixed + self._budget(mixed))

    @cached_property
    def _aligner(self) -> Aligner:
        (aligner := Aligner(len(self._reference), fine=True)).add(self._reference)
        return aligner

    def align(self, data: Bytes) -> Copies:
        copies = self._aligner.align(data, [self._reference], _PENALTY, _SHORTEST)
        share = copies.copied() / max(len(data), 1)
        least = 0 if share >= _RELATED else 256 if share > _RELATED / 8 else 4096
        least = least if share > 0.005 else len(data)  # a gap would put pages out of step
        return Copies(copies.rows[np.diff(copies.rows)[:, 0] >= least])  # or the model does better

    def plan(self, data: Bytes, copies: Copies | None = None) -> Patch:
        copies = copies or self.align(data)
        if len(data) - copies.copied() > self._most_mixed:
            return Patch(copies)
        if copies.copied() >= _RELATED * len(data):
            patch = self._primed(data, copies)
            if len(data) - copies.copied() > _SHORT_RUN * len(copies.rows):
                return patch
            # What is inserted again and again, such as a carriage return, is not like its context.
            cost = partial(self._cost, data, code=code_literals)
            return min(self._primed(data, copies, False), patch, key=cost)
        if len(data) <= _SAMPLE:
            patches = Patch(), Patch(copies), self._primed(data, copies)
            return min(patches, key=partial(self._cost, data))
        head = data[:_SAMPLE]
        alone, taught = (self._cost(head, each) for each in (Patch(), self._primed(head, Copies())))
        teaches = alone - taught > 0.005 * alone * len(data) / len(head)
        return self._primed(data, copies) if teaches else Patch(copies)

    def _cost(self, data: Bytes, patch: Patch, code: Any = code_patch) -> int:
        return coded_bits(lambda to, own: code(to, own, self._reference, patch, self._code), data)

    def _budget(self, literals: int) -> int:
        """Bytes to learn, each of which takes as long as one that is coded."""
        level = self._level
        budget = min(3 * level * max(literals, 1 << 12), max((level + 2) * 120_000, literals))
        return min(budget * (4 if level > 6 else 1), MAX_LEARNT)

    def _primed(self, data: Bytes, copies: Copies, in_context: bool = True) -> Patch:
        patch, literals, level = Patch(copies), copies.literals(data), LEVELS[self._level]
        budget = self._budget(len(literals))

        def learnt(**changes: Any) -> int:
            return find_lessons(patch._replace(**changes), len(data), len(self._reference)).size()

        fitting = bisect_right(_SIZES, 0.8 * budget, 1, key=lambda size: learnt(replaced=size))
        patch = patch._replace(replaced=_SIZES[fitting - 1])
        if in_context and len(copies.rows) < _MOST_RUNS:
            fitting = bisect_right(_SIZES, budget, 1, key=lambda size: learnt(context=size))
            patch = patch._replace(context=_SIZES[fitting - 1])
        part = cut(literals, level, {})  # as for a stream, whose plans take any byte
        return patch._replace(part=part._replace(sizes=level.sizes(len(literals) + learnt())))
