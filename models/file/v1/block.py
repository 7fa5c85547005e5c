"""A block is its directory, its arrays, and then all its other bytes."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mixcode import Channel
from mixcode.models.file.v1.directory import code_directory
from mixcode.models.file.v1.embedded import Bytes, EmbeddedArray


def code_block(
    channel: Channel,
    block: Bytes,
    count: int,
    given: list[EmbeddedArray],
    code_array: Callable[[Channel, NDArray[Any]], None],
    code_bytes: Callable[[Channel, Bytes], None],
) -> None:
    """The `count` of arrays was sent already. A reader gives none."""
    outer = channel.label("settings")
    arrays = code_directory(channel, count, given, block)
    channel.label(outer)
    if not arrays:
        code_bytes(channel, block)
        return
    others = np.ones(len(block), np.bool_)
    for array in arrays:
        values = array.read(block)
        code_array(channel, values)
        array.write(block, values)
        others[array.start : array.stop] = False
    rest = block[others]
    code_bytes(channel, rest)
    block[others] = rest
