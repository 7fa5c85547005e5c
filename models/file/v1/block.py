"""A block is its directory, its arrays, and then all its other bytes."""

from collections.abc import Callable
from typing import Any

import numpy as np

from mixcode import Channel
from mixcode.models.bytes.v1.parts import Planner, code_bytes
from mixcode.models.file.v1.directory import code_directory
from mixcode.models.file.v1.embedded import Bytes, EmbeddedArray


def code_block(
    channel: Channel,
    block: Bytes,
    given: list[EmbeddedArray],
    planner: Planner,
    array_model: Callable[[], Any],
) -> None:
    outer = channel.label("settings")
    arrays = code_directory(channel, given, block)
    channel.label(outer)
    if not arrays:
        code_bytes(channel, block, planner)
        return
    others = np.ones(len(block), np.bool_)
    for array in arrays:
        values = array.read(block)
        array_model().code(channel, values)
        array.write(block, values)
        others[array.start : array.stop] = False
    rest = block[others]
    code_bytes(channel, rest, planner)
    block[others] = rest
