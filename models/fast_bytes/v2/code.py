"""Where version 1 always transforms some bytes, version 2 has four ways to code them."""

from typing import Any

from mixcode import Channel
from mixcode.models.fast_bytes.v1.code import code_sorted, code_stored
from mixcode.models.fast_bytes.v1.move_to_front import Bytes
from mixcode.models.fast_bytes.v2.matches import code_matches

SORTED, MATCHED, LEARNED, KEPT = range(4)


def code_any_way(channel: Channel, data: Bytes, planner: Any) -> None:
    code_way(channel, data, planner, channel.low_bits(planner.way(data) if planner else 0, 2))


def code_way(channel: Channel, data: Bytes, planner: Any, way: int) -> None:
    if way == SORTED:
        code_sorted(channel, data, planner)
    elif way == MATCHED:
        code_matches(channel, data, planner)
    elif way == LEARNED:
        from mixcode.models.bytes.v1.parts import code_bytes

        outer = channel.label("data")
        code_bytes(channel, data, planner and planner.plan_part)
        channel.label(outer)
    else:
        code_stored(channel, data)
