"""Planning and coding a block's leaves, each after those that explain it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from mixcode import Channel
from mixcode.models.tables.planning.forms import keyed
from mixcode.models.tables.planning.graph import SHORTEST_SEARCHED, Graph, Links
from mixcode.models.tables.planning.methods import ColumnPlanner
from mixcode.models.tables.v1.column import code_column
from mixcode.models.tables.v1.parents import Column
from mixcode.plugin import Leaf

_NO_LIMIT = 1 << 62


class EmbeddedPlanners:
    def __init__(self, level: int) -> None:
        self._level = level

    def arrays(self, fast: bool) -> Any:
        from mixcode.models.arrays.planning.planner import SurveyPlanner
        from mixcode.models.arrays.tolerance import EXACTLY
        from mixcode.models.fast_arrays.planning.planner import SamplePlanner

        return SamplePlanner(EXACTLY) if fast else SurveyPlanner()

    def bytes(self, fast: bool) -> Any:
        from mixcode.models.bytes import ByteModel
        from mixcode.models.fast_bytes.planning.planner import FastBytePlanner

        return FastBytePlanner() if fast else ByteModel(self._level).plan_part


def write_leaves(leaves: Sequence[Leaf], channels: Sequence[Channel], level: int) -> Iterator[Any]:
    """Yields each leaf's number and its parents', once it is written."""
    by_length, embedded = defaultdict(list), EmbeddedPlanners(level)
    for number, leaf in enumerate(leaves):
        by_length[len(leaf.values if leaf.codes is None else leaf.codes)].append(number)
    for count, numbers in by_length.items():
        columns = [keyed(leaves[number]) for number in numbers]
        graph = Graph(columns, level > 0) if count >= SHORTEST_SEARCHED else None
        coded: dict[int, Column] = {}
        for own in graph.order() if graph else range(len(columns)):
            links = graph.links(own) if graph else Links()
            planner = ColumnPlanner(level, links, coded.__getitem__)
            plan = planner.plan(columns[own])
            parents, channel = [coded[each] for each in planner.parents], channels[numbers[own]]
            coded[own] = code_column(channel, count, _NO_LIMIT, parents, plan, embedded)
            if graph:
                graph.settle(own, planner.parents)
            yield numbers[own], [numbers[each] for each in planner.parents]
