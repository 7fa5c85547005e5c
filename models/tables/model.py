"""The model behind `compress_table`."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from mixcode import Channel
from mixcode.models.tables.v1.column import read_columns
from mixcode.plugin import Leaf
from mixcode.protocol.leaves import Wanted


class TableModel:
    """Codes each leaf on a channel of its own, so that a reader can skip those that it needs not.
    The level only steers the writer."""

    def __init__(self, level: int = 6) -> None:
        self.level = level

    def write(self, leaves: Sequence[Leaf], channels: Sequence[Channel]) -> Iterator[Any]:
        """Yields each leaf's number and its parents', which are as long and came before."""
        from mixcode.models.tables.planning.table import write_leaves  # a reader never loads it

        with np.errstate(all="ignore"):
            yield from write_leaves(leaves, channels, self.level)

    def read(
        self, wanted: Sequence[Wanted], room: int, limit: int, take: Callable[..., None]
    ) -> list[tuple[int, int]]:
        """Fills in the leaves of numbers, and gives each one's nulls and the width of its floats,
        or 0. One of strings, of at most `room` bytes, goes to `take(place, leaf, nulls)`."""
        return read_columns(wanted, room, limit, take)
