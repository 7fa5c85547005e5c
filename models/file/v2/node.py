"""A node is a reversible step from a stretch of bytes to its content."""

from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np

from mixcode import Channel
from mixcode.models.bytes.v1.basics import Bytes

Number = Callable[[int, int], int]  # codes a value in one of a kind's contexts
CONTEXTS = 8


class Node:
    """Nodes may lie in the content. What none covers joins the block's other bytes, which are coded
    first. Then `code` sends whatever else it takes to rebuild the stretch."""

    kind: ClassVar[str]  # an entry of `tree.KINDS`, and a line of the ledger
    fields: ClassVar[tuple[str, ...]] = ()  # numbers from 0 that the directory holds

    def __init__(self, start: int = 0, size: int = 0, content: Bytes | None = None) -> None:
        self.start, self.size = start, size
        self.content: Bytes = np.zeros(0, np.uint8) if content is None else content
        self.children: list[Node] = []

    @property
    def stop(self) -> int:
        return self.start + self.size

    def describe(self, channel: Channel, number: Number, last: Any) -> int:
        """Code the size and the fields, and give the content's size. `last` is the node of this
        kind before, or None. A reader must refuse here, or in `code`, all that is impossible."""
        self.size = number(0, self.size)
        for context, name in enumerate(self.fields, 2):
            setattr(self, name, number(context, getattr(self, name)))
        return number(1, len(self.content))

    def growth(self, length: int) -> int:
        """What it adds to the unwrapped bytes, with a content of this length."""
        return max(length - self.size, 0)

    def memory(self) -> int:
        """What `code` needs, beside what is `kept`."""
        return self.size

    def kept(self) -> int:
        """What stays to the block's end, as a compiled object frees no array that it was given."""
        return 0

    def code(self, channel: Channel, data: Bytes, shared: dict[Any, Any]) -> None:
        """`data` is the stretch, which a reader fills. `shared` lasts for the block."""
        raise NotImplementedError
