"""The step from a JPEG, up to the end of its last scan, to its segments without the scans."""

from typing import Any

import numpy as np

from mixcode import Channel, DamagedError, compiled
from mixcode.models.bytes.v1.basics import Bytes
from mixcode.models.file.v2.counts import Counts
from mixcode.models.file.v2.jpeg.blocks import code_coefficients
from mixcode.models.file.v2.jpeg.markers import Frame
from mixcode.models.file.v2.jpeg.scans import emit, note_count
from mixcode.models.file.v2.node import Node


class Jpeg(Node):
    kind = "jpeg"
    fields = "blocks", "effort"
    blocks = effort = 0
    coefficients: Any  # a writer's
    notes: list[Any]  # likewise, for each scan

    def growth(self, length: int) -> int:
        """A coefficient counts as a byte."""
        return max(length + 64 * self.blocks - self.size, 0)

    def memory(self) -> int:
        return 28 * self.blocks + 4 * self.size + (1 << 23)

    def kept(self) -> int:
        return 272 * self.blocks

    def code(self, channel: Channel, data: Bytes, shared: dict[Any, Any]) -> None:
        frame = Frame(self.content.data)
        scans = [(scan, frame.place) for scan in frame.scans()]
        if frame.blocks != self.blocks or not scans or self.effort > 1:
            raise DamagedError("a JPEG does not have its blocks")
        coefficients = np.zeros(64 * self.blocks, "i2") if channel.reading else self.coefficients
        code_coefficients(channel, frame, coefficients, self.effort, shared)
        counts, rebuilt, done = compiled(Counts(3)), bytearray(), 0
        for number, (scan, place) in enumerate(scans):
            notes = np.zeros(note_count(scan), np.int32) if channel.reading else self.notes[number]
            _code_notes(channel, counts, notes)
            if channel.reading:
                bits = emit(scan, coefficients, notes, max(self.size - len(rebuilt), 0), False)
                if bits is None:
                    raise DamagedError("a JPEG's scan is not rebuilt")
                rebuilt += self.content[done:place].tobytes() + bits
                done = place
        if channel.reading:
            if len(rebuilt) != self.size:
                raise DamagedError("a JPEG does not fill its place")
            data[:] = np.frombuffer(rebuilt, np.uint8)


def _code_notes(channel: Channel, counts: Counts, notes: Any) -> None:
    """Nearly all are zeros."""
    given, place = np.flatnonzero(notes).tolist(), -1
    for index in range(counts.number(channel, 0, len(given))):
        place += 1 + counts.number(channel, 1, given[index] - place - 1 if given else 0)
        if place >= len(notes):
            raise DamagedError("a JPEG has too many notes")
        notes[place] = 1 + counts.number(channel, 2, int(notes[place]) - 1) & 0xFFFF
