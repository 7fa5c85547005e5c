"""The code of a patch. It is specified in docs/spec/given.md."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from mixcode import Channel, DamagedError
from mixcode.entropy.writer import new_writer
from mixcode.models.bytes.v1.parts import PART_SIZE, Part, PartPlan
from mixcode.models.bytes.v1.plan import Plan
from mixcode.models.bytes.v1.x86 import convert_addresses
from mixcode.plugin import Copies
from mixcode.repeats.copies import Bytes
from mixcode.repeats.edits import code_copies, code_edits

ByteCode = Callable[[Channel, Bytes], None]
MAX_LEARNT = 1 << 24
_WORD = 8  # what is left out is a multiple of this, so that words stay in step


class Patch(NamedTuple):
    """All that an encoder chooses. The sizes are 0 or powers of two."""

    copies: Copies = Copies()
    context: int = 0  # bytes that are learnt before each run of literals
    replaced: int = 0  # and from each stretch of the reference that no copy uses
    part: PartPlan | None = None  # None: nothing is learnt


def code_patch(
    channel: Channel, data: Bytes, reference: Bytes, patch: Patch, code_bytes: ByteCode
) -> None:
    outer = channel.label("copies")
    copies = code_copies(channel, patch.copies, len(data), 1)
    channel.label("edits")
    code_edits(channel, copies, data, reference, 0)
    channel.label(outer)
    code_literals(channel, data, reference, patch._replace(copies=copies), code_bytes)


def code_literals(
    channel: Channel, data: Bytes, reference: Bytes, patch: Patch, code_bytes: ByteCode
) -> None:
    literals = (copies := patch.copies).literals(data)
    if channel.low_bits(patch.part is not None, 1):
        context, replaced = (1 << channel.low_bits(n.bit_length(), 5) >> 1 for n in patch[1:3])
        lessons = find_lessons(Patch(copies, context, replaced), len(data), len(reference))
        if lessons.size() > MAX_LEARNT or len(literals) > PART_SIZE:
            raise DamagedError("a patch learns from too much")
        part = _PrimedPart(literals, lessons, data, reference)
        part.code(channel, len(literals), patch.part or PartPlan())
    else:
        code_bytes(channel, literals)
    if channel.reading:
        copies.spread(literals, data)


class Lessons(NamedTuple):
    """Each row has a place among the literals, the same place in the data, and the start and the
    size of what is learnt for it."""

    contexts: Any  # in the data
    replaced: Any  # in the reference

    def size(self) -> int:
        return int(self.contexts[:, 3].sum() + self.replaced[:, 3].sum())


def find_lessons(patch: Patch, size: int, reference_size: int) -> Lessons:
    starts, stops, _, offsets = np.r_[[[0] * 4], patch.copies.rows].T
    lengths = stops - starts
    places = stops - lengths.cumsum()
    seen = lengths - (lengths - patch.context).clip(0) // _WORD * _WORD
    contexts = np.c_[places, stops, stops - seen, seen]
    wanted = (np.r_[starts[1:], size] > stops) & ((patch.context > 0) | (stops == 0))

    order = np.argsort(offsets, kind="stable")
    ends = np.maximum.accumulate((offsets + lengths)[order])
    unused = (np.r_[offsets[order][1:], reference_size] - ends).clip(0, patch.replaced)
    replaced = np.c_[places[order], stops[order], ends, unused // _WORD * _WORD]
    return Lessons(contexts[wanted], replaced[replaced[:, 3] > 0])


class _PrimedPart(Part):
    """To learn from bytes is to write them to a channel that nobody reads."""

    def __init__(self, literals: Bytes, lessons: Lessons, data: Bytes, reference: Bytes) -> None:
        super().__init__(literals)
        self._lessons, self._whole, self._reference = lessons, data, reference
        self.room += lessons.size()
        self._mixed, self._position = np.zeros(self.room, np.uint8), 0

    def _mix(self, channel: Channel, plan: Plan, coder: Any, start: int, stop: int) -> None:
        if not all(plan.depths):
            raise DamagedError("a plan that learns leaves out a byte")
        contexts, replaced = (r[(r[:, 0] >= start) & (r[:, 0] < stop)] for r in self._lessons)
        unread = new_writer()

        def add(to: Channel, data: Bytes, address: int) -> None:
            mixed = self._mixed[self._position : self._position + len(data)]
            mixed[:] = data
            self._position += len(data)
            if plan.x86 and not to.reading:
                convert_addresses(mixed, address, False)
            coder.code(to, self._mixed, self._position)
            if to.reading:
                if plan.x86:
                    convert_addresses(mixed, address, True)
                data[:] = mixed

        coder.resume(self._position, 0)
        for _, address, offset, size in replaced.tolist():
            add(unread, self._reference[offset : offset + size], address)
        earlier = self._lessons.contexts[self._lessons.contexts[:, 0] <= start][-1:, :2]
        shift = int(np.diff(earlier).sum())
        for place, address, offset, size in [*contexts.tolist(), (stop, 0, 0, 0)]:
            add(channel, self.data[start:place], start + shift)
            add(unread, self._whole[offset : offset + size], offset)
            start, shift = place, address - place
