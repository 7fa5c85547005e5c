"""The recent steps, in a ring. Before a step's own lanes lie those of the lines above them."""

from dataclasses import dataclass

import numpy as np

from mixcode import lanes, native
from mixcode.lanes import Lanes
from mixcode.models.fast_arrays.v1.syntax import Fields, Plane
from mixcode.plugin import TABLE_LANES as LANES

# What is kept of a value: its differences from the west and the north, itself, and its scale.
ACROSS, DOWN, VALUE, SCALE = range(4)
TRACKS = 4
TRACK = 2 * LANES
PITCH = TRACKS * TRACK + 16  # the spare cache line spreads the steps over the cache's sets
GROUP = 8

Place = tuple[int, int]  # of a step, in the ring and in the queue


@native(boundscheck=False)
@dataclass(frozen=True)
class History:
    ring: Plane
    laps: Plane  # a queue of each step's last lanes, until they are needed before lane 0
    groups: int  # of lanes in that queue
    layout: Fields  # how far back in the ring each neighbour is

    def place_of(self, step: int) -> Place:
        queued = step * self.groups * TRACKS * GROUP
        return step * PITCH % len(self.ring), queued % max(len(self.laps), 1)

    def after(self, place: Place) -> Place:
        now, queued = place[0] + PITCH, place[1] + self.groups * TRACKS * GROUP
        return now if now < len(self.ring) else 0, queued if queued < len(self.laps) else 0

    def integers(self, place: Place, neighbour: int) -> Lanes:
        at = place[0] - lanes.load(self.layout, neighbour, 0)
        return lanes.load(self.ring, at + (at >> 63 & len(self.ring)), LANES)

    def floats(self, place: Place, neighbour: int) -> Lanes:
        return lanes.reinterpret(self.integers(place, neighbour), np.float32)

    def own(self, place: Place, track: int) -> Lanes:
        bits = lanes.load(self.ring, place[0] + track * TRACK + LANES, LANES)
        return lanes.reinterpret(bits, np.float32)

    def store(self, place: Place, track: int, values: Lanes) -> None:
        bits = lanes.reinterpret(values, np.int32)
        lanes.store(self.ring, place[0] + track * TRACK + LANES, bits)

    def keep(self, place: Place, track: int, values: Lanes) -> None:
        """Store them, queue their last lanes, and put the oldest in the queue before them."""
        self.store(place, track, values)
        own, queued, oldest = place[0] + (track + 1) * TRACK, track * GROUP, self.after(place)[1]
        while queued < self.groups * TRACKS * GROUP:
            own -= GROUP
            lanes.store(self.laps, place[1] + queued, lanes.load(self.ring, own, GROUP))
            lanes.store(self.ring, own - LANES, lanes.load(self.laps, oldest + queued, GROUP))
            queued += TRACKS * GROUP
