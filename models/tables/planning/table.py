"""Planning and coding a block's leaves, each after those that explain it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from mixcode import Channel
from mixcode.models.arrays.planning.planner import SurveyPlanner
from mixcode.models.arrays.tolerance import EXACTLY
from mixcode.models.bytes.model import ByteModel
from mixcode.models.fast_arrays.planning.planner import SamplePlanner
from mixcode.models.fast_bytes.planning.planner import FastBytePlanner
from mixcode.models.fast_bytes.v1.code import PLAIN, SHORTEST_TRANSFORMED, Grouping
from mixcode.models.tables.planning.forms import Keyed, keyed
from mixcode.models.tables.planning.graph import SHORTEST_SEARCHED, Graph, Links
from mixcode.models.tables.planning.methods import ColumnPlanner
from mixcode.models.tables.v1 import cells as at
from mixcode.models.tables.v1.column import write_column
from mixcode.models.tables.v1.lists import ListCoder
from mixcode.plugin import Copies, Leaf
from mixcode.protocol.leaves import number_rows


class _StringPlanner(FastBytePlanner):
    """Short ASCII is sorted as it is, since the surveys would take longer than the sort."""

    def copies(self, data: Any) -> Copies:
        return Copies() if _is_short_ascii(data) else super().copies(data)

    def group(self, literals: Any) -> Grouping:
        plain = len(literals) >= SHORTEST_TRANSFORMED and _is_short_ascii(literals)
        return Grouping([PLAIN], []) if plain else super().group(literals)


def _is_short_ascii(data: Any) -> bool:
    return len(data) < 1 << 16 and bool(data.max() < 128)


def write_leaves(leaves: Sequence[Leaf], channels: Sequence[Channel], level: int) -> Iterator[Any]:
    """Yields each leaf's number and its parents', once it is written."""
    text, by_length = ByteModel(level).plan_part if level else None, defaultdict(list)
    embedded = SurveyPlanner(), SamplePlanner(EXACTLY), text, _StringPlanner()
    for number, leaf in enumerate(leaves):
        by_length[len(leaf.values if leaf.codes is None else leaf.codes)].append(number)
    for count, numbers in by_length.items():
        columns = [keyed(leaves[number]) for number in numbers]
        graph = Graph(columns, level > 0) if count >= SHORTEST_SEARCHED else None
        coded = at.Block(len(columns))
        coded.table[:, at.COUNT] = count
        for own in graph.order() if graph else range(len(columns)):
            links = graph.links(own) if graph else Links()
            planner = ColumnPlanner(level, links, coded)
            plan, coder = planner.plan(columns[own]), ListCoder(channels[numbers[own]], *embedded)
            at.set_parents(coded.table[own], [*planner.parents])
            write_column(coder, coded, own, plan)
            _offer(coded, own, columns[own], plan.dictionary)
            if graph:
                graph.settle(own, planner.parents)
            yield numbers[own], [numbers[each] for each in planner.parents]


def _offer(block: at.Block, number: int, column: Keyed, dictionary: bool) -> None:
    """Make it the parent that a reader will have, which needs no decoding."""
    codes = column.codes
    if column.is_numeric:
        block.give(number, at.VALUES, column.values)
    elif not dictionary:
        number_rows(codes := np.minimum(codes, 1))
    block.give(number, at.CODES, codes)
    if dictionary:
        block.give(number, at.RANKS, codes)
        block.table[number, at.TOTAL] = column.size + 1
