"""The stages that a reader undoes one value after another."""

from mixcode import DamagedError, kernel
from mixcode.models.fast_arrays.v1.syntax import Bits, Plane


@kernel
def add_up(values: Bits, total: int) -> None:
    for index in range(len(values)):
        total += values[index]
        values[index] = total


@kernel
def add_patches(values: Bits, gaps: Plane, patches: Bits) -> None:
    place = -1
    for index in range(len(gaps)):
        place += gaps[index] + 1
        if not 0 <= place < len(values):
            raise DamagedError("a patch lies outside its array")
        values[place] += patches[index]


@kernel
def look_back(values: Bits, distances: Plane, news: Bits) -> None:
    """A distance of 0 takes the next new value. `news` has one to spare."""
    taken = 0
    for index in range(len(values)):
        distance = distances[index]
        values[index] = news[taken]
        taken += distance == 0
        if not 0 <= distance <= index or taken == len(news):
            raise DamagedError("an array repeats a value that it does not have")
        values[index] = values[index - distance]
