"""From the proposed tree to the one that is sent. This is the slow part, so a worker does it."""

from collections.abc import Callable
from typing import Any

from mixcode import Channel, encode
from mixcode.models.file.v1.embedded import Bytes
from mixcode.models.file.v2.node import Node

Code = Callable[[Channel, Any], None]


class Chooser:
    """A proposed node may have `chosen(chooser, data)`, which gives the node to send, or None."""

    def __init__(self, level: int, code_bytes: Code) -> None:
        self.level, self._code_bytes = level, code_bytes
        self.shared: dict[Any, Any] = {}

    def choose(self, nodes: list[Any], data: Bytes) -> list[Node]:
        chosen = []
        for node in nodes:
            node.children = self.choose(node.children, node.content)
            if hasattr(node, "chosen"):
                node = node.chosen(self, data[node.start : node.stop])
            chosen += [node] if node else []
        return chosen

    def length(self, symbols: Any, code: Code | None = None) -> int:
        """In bits; by default, as bytes."""
        return len(encode(symbols, _Member(code or self._code_bytes)))


class _Member:
    """Not a class for each call: the runtime remembers classes, and would keep their blocks."""

    dtype = None

    def __init__(self, code: Code) -> None:
        self._code: Code = lambda *arguments: code(*arguments)  # shared, where a method is copied

    def code(self, channel: Channel, symbols: Any) -> None:
        self._code(channel, symbols)
