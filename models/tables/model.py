"""The model behind `compress_table`."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from mixcode import Channel
from mixcode.models.tables.v1.column import ColumnPlan, code_column
from mixcode.models.tables.v1.lists import ListCoder
from mixcode.models.tables.v1.parents import Column
from mixcode.plugin import Leaf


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

    def read(self, channel: Channel, count: int, room: int, parents: Sequence[Column]) -> Column:
        """The result has the `leaf`, and serves as a parent. `room` bounds its strings' bytes."""
        return code_column(ListCoder(channel), count, room, parents, ColumnPlan())
