"""From the proposed tree to the one that is sent. This is the slow part, so a worker does it."""

from typing import Any

from mixcode.models.bytes.v1.basics import Bytes
from mixcode.models.file.v2.node import Node
from mixcode.models.survey.trials import Code, coded_bits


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
        return coded_bits(code or self._code_bytes, symbols)
