"""A block is its directory, its arrays, and then all its other bytes."""

from typing import TYPE_CHECKING

import numpy as np

from mixcode import Channel
from mixcode.models.bytes.v1.parts import Planner as BytePlanner
from mixcode.models.bytes.v1.parts import code_bytes
from mixcode.models.file.v1.directory import code_directory
from mixcode.models.file.v1.embedded import Bytes, EmbeddedArray

if TYPE_CHECKING:
    from mixcode.models.arrays.v1.planner import Planner as ArrayPlanner


def code_block(
    channel: Channel,
    block: Bytes,
    given: list[EmbeddedArray],
    byte_planner: BytePlanner,
    array_planner: "ArrayPlanner | None" = None,
) -> None:
    """Version 1 of the file model embeds version 1 of each member. A reader gives no arrays."""
    outer = channel.label("settings")
    arrays = code_directory(channel, given, block)
    channel.label(outer)
    if not arrays:
        code_bytes(channel, block, byte_planner)
        return
    from mixcode.models.arrays.v1.code import ArrayCode  # most files start sooner without it

    others = np.ones(len(block), np.bool_)
    for array in arrays:
        values = array.read(block)
        ArrayCode(array_planner).code(channel, values)
        array.write(block, values)
        others[array.start : array.stop] = False
    rest = block[others]
    code_bytes(channel, rest, byte_planner)
    block[others] = rest
