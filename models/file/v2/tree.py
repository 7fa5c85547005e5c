"""A block is its tree of nodes, the bytes that no node covers, and then each node's own part."""

import importlib
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from mixcode import Channel, DamagedError, compiled
from mixcode.models.bytes.v1.basics import Bytes
from mixcode.models.file.v2.counts import Counts
from mixcode.models.file.v2.node import CONTEXTS, Node

# Each kind's module and class. The order is format.
KINDS = {
    "array": ("array", "Array"),
    "deflate": ("deflate.node", "Deflate"),
    "arm64": ("arm64", "Arm64"),
    "jpeg": ("jpeg.node", "Jpeg"),
    "chunks": ("png", "Chunks"),
    "rows": ("png", "Rows"),
    "picture": ("array", "Picture"),
}
MAX_DEPTH = 12
MAX_UNWRAPPED = 1 << 30
_MAX_MEMORY = 3 << 29  # of a reader's default limit, what the block's buffers leave
_CHILDREN, _KIND, _GAP = range(3)


def unwrapped_size(nodes: list[Node], size: int) -> int:
    """Of a block of `size` bytes, with all that its steps add."""
    return size + sum(node.growth(len(node.content)) for node in descendants(nodes))


def memory(nodes: list[Node], size: int, byte_memory: Callable[[int], int]) -> int:
    """What a reader needs."""
    every = list(descendants(nodes))
    held = sum(len(node.content) for node in every)
    rest = size + held - sum(node.size for node in every)
    kept = sum(node.kept() for node in every)
    return held + max([byte_memory(rest) + rest, *(kept + node.memory() for node in every)])


def is_readable(nodes: list[Node], size: int, byte_memory: Callable[[int], int]) -> bool:
    """With default limits."""
    small = unwrapped_size(nodes, size) <= MAX_UNWRAPPED
    return small and memory(nodes, size, byte_memory) <= _MAX_MEMORY


def descendants(nodes: list[Node]) -> Iterator[Node]:
    for node in nodes:
        yield node
        yield from descendants(node.children)


def code_tree(
    channel: Channel,
    block: Bytes,
    given: list[Node],
    code_bytes: Callable[[Channel, Bytes], None],
    most: int = MAX_UNWRAPPED,
    reference: Bytes | None = None,
) -> Counter[str]:
    """A reader gives no nodes, and `most` unwrapped bytes. A writer gets each kind's cost."""
    outer, costs = channel.label("settings"), Counter[str]()
    nodes = _Directory(channel, len(block), most).code(given, len(block), 0)
    channel.label(outer)
    spans = list(_uncovered(nodes, block))
    rest, start, before = np.concatenate(spans), 0, _written(channel)
    code_bytes(channel, rest)
    costs["bytes"] = _written(channel) - before
    for span in spans if channel.reading else ():
        span[:], start = rest[start : start + len(span)], start + len(span)
    del rest
    shared: dict[Any, Any] = {"code_bytes": code_bytes, "given": reference}
    for node, data in _from_the_leaves(nodes, block):
        before = _written(channel)
        channel.label(node.kind)
        node.code(channel, data, shared)
        costs[node.kind] += _written(channel) - before
    channel.label(outer)
    return costs


def _written(channel: Channel) -> int:
    return 4 * int(getattr(channel, "written", 0))


def _uncovered(nodes: list[Node], data: Bytes) -> Iterator[Bytes]:
    """In the order of the file, so that a member's name comes just before what it holds."""
    done = 0
    for node in nodes:
        yield data[done : node.start]
        yield from _uncovered(node.children, node.content)
        done = node.stop
    yield data[done:]


def _from_the_leaves(nodes: list[Node], data: Bytes) -> Iterator[tuple[Node, Bytes]]:
    for node in nodes:
        yield from _from_the_leaves(node.children, node.content)
        yield node, data[node.start : node.stop]


class _Directory:
    def __init__(self, channel: Channel, size: int, most: int) -> None:
        self._channel, self._unwrapped, self._most = channel, size, min(most, MAX_UNWRAPPED)
        self._counts = compiled(Counts(2 * CONTEXTS * (len(KINDS) + 1)))
        self._last: dict[int, Node] = {}
        self._nodes = self._held = 0

    def code(self, given: list[Node], size: int, depth: int, parent: int = -1) -> list[Node]:
        """The nodes in `size` bytes, which are the content of a node of the kind `parent`."""
        number = partial(self._number, 2 * parent + 2)
        count = number(_CHILDREN, len(given)) if size else 0
        self._nodes += count
        if count and (depth == MAX_DEPTH or self._nodes > 16 + self._unwrapped // 8):
            raise DamagedError("a block's tree is too large")
        nodes, done = [], 0
        for index in range(count):
            kind = number(_KIND, list(KINDS).index(given[index].kind) if given else 0)
            node = given[index] if given else _blank(kind)
            node.start = done + number(_GAP, node.start - done)
            own_number = partial(self._number, 2 * kind + 1)
            length = node.describe(self._channel, own_number, self._last.get(kind))
            self._last[kind], done = node, node.stop
            if not node.start < done <= size:
                raise DamagedError("a node does not fit its place")
            self._unwrapped += node.growth(length)
            if self._channel.reading:
                self._allocate(node, length)
            node.children = self.code(node.children, length, depth + 1, kind)
            nodes.append(node)
        return nodes

    def _number(self, group: int, context: int, value: int) -> int:
        return int(self._counts.number(self._channel, group * CONTEXTS + context, int(value)))

    def _allocate(self, node: Node, length: int) -> None:
        if self._unwrapped > self._most:
            raise DamagedError("a block unwraps to more than it says")
        self._held += length
        self._channel.reserve(self._held)
        node.content = np.zeros(length, np.uint8)
        self._held += node.kept()
        self._channel.reserve(self._held + node.memory())


def _blank(kind: int) -> Node:
    if kind >= len(KINDS):
        raise DamagedError("a node is of no known kind")
    module, name = list(KINDS.values())[kind]
    node: Node = getattr(importlib.import_module(f"{__package__}.{module}"), name)()
    return node
