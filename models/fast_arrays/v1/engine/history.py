"""The recent steps, in a ring. Before a step's own lanes lie those of the lines above them."""

from dataclasses import dataclass

import numpy as np

from mixcode import lanes, native
from mixcode.lanes import Lanes
from mixcode.models.fast_arrays.v1.syntax import Plane
from mixcode.plugin import TABLE_LANES as LANES

# What is kept of a value: its differences from the west and the north, itself, and its scale.
ACROSS, DOWN, VALUE, SCALE = range(4)
TRACKS = 4
TRACK = 2 * LANES
PITCH = TRACKS * TRACK + 16  # the spare cache line spreads the steps over the cache's sets
GROUP = 8


@native(boundscheck=False)
@dataclass(frozen=True)
class History:
    ring: Plane
    laps: Plane  # a queue of each step's last lanes, until they are needed before lane 0
    groups: int  # of lanes in that queue

    def load(self, now: int, back: int) -> Lanes:
        place = now - back
        return lanes.load(self.ring, place + (place >> 63 & len(self.ring)), LANES)

    def store(self, now: int, track: int, values: Lanes) -> None:
        lanes.store(self.ring, now + track * TRACK + LANES, lanes.reinterpret(values, np.int32))

    def carry(self, now: int, newest: int) -> int:
        """Queue this step's last lanes, and put the oldest before it. Gives the next `newest`."""
        oldest = newest + self.groups * TRACKS * GROUP
        oldest = oldest if oldest < len(self.laps) else 0
        for group in range(self.groups):
            for track in range(TRACKS):
                own = now + (track + 1) * TRACK - (group + 1) * GROUP
                queued = group * TRACKS + track
                lanes.store(self.laps, newest + queued * GROUP, lanes.load(self.ring, own, GROUP))
                above = lanes.load(self.laps, oldest + queued * GROUP, GROUP)
                lanes.store(self.ring, own - LANES, above)
        return oldest

    def after(self, now: int) -> int:
        return now + PITCH if now + PITCH < len(self.ring) else 0
