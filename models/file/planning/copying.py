"""Far repeats are taken out of a block before it is coded, which must not break what it wraps."""

from itertools import compress
from typing import Any

import numpy as np

from mixcode.models.file.v2.node import Node
from mixcode.plugin import Copies
from mixcode.repeats.copies import OFFSET, SHORTEST_COPY, START, STOP

_MOSTLY = 0.6  # of a node that is copied, past which the rest does better as bytes


def uncopied(nodes: list[Node], copies: Copies) -> list[Node]:
    copied = np.diff(_copied_before(_spans(nodes), copies.rows))[:, 0]
    return list(compress(nodes, copied < [_MOSTLY * node.size for node in nodes]))


def is_revised(node: Node, block: Any) -> bool:
    """An array whose numbers have changed in place does better by them than by its bytes."""
    old = getattr(node, "old", ())[: node.size]
    return len(old) == node.size and 0.5 < np.mean(block[node.start : node.stop] == old) < 1


def _spans(nodes: list[Node]) -> Any:
    return np.array([(node.start, node.stop) for node in nodes], np.int64).reshape(-1, 2)


def around(nodes: list[Node], copies: Copies) -> tuple[list[Node], Copies]:
    """The nodes that stay, placed among the literals, and the copies outside those."""
    nodes = uncopied(nodes, copies)
    spans = _spans(nodes)
    gaps = np.r_[0, spans.ravel(), 1 << 62].reshape(-1, 2)
    firsts = np.searchsorted(gaps[:, 1], copies.rows[:, START], "right")
    counts = np.maximum(np.searchsorted(gaps[:, 0], copies.rows[:, STOP]) - firsts, 0)
    rows = np.repeat(copies.rows, counts, 0)  # one for each gap that a copy meets
    met = gaps[np.repeat(firsts - np.cumsum(counts) + counts, counts) + np.arange(len(rows))]
    rows[:, OFFSET] += np.maximum(met[:, 0] - rows[:, START], 0)
    rows[:, [START, STOP]] = rows[:, [START, STOP]].clip(met[:, :1], met[:, 1:])
    rows = rows[rows[:, STOP] - rows[:, START] >= SHORTEST_COPY]
    for node, copied in zip(nodes, _copied_before(spans[:, 0], rows).tolist(), strict=True):
        node.start -= round(copied)
    return nodes, Copies(rows)


def _copied_before(places: Any, rows: Any) -> Any:
    edges = np.r_[0, rows[:, [START, STOP]].ravel()]
    copied = np.cumsum(np.diff(edges) * (np.arange(2 * len(rows)) % 2))
    return np.interp(places, edges, np.r_[0, copied])
