"""Writes a column, a stage at a time. Members follow their stage, in the order of the format.

From Python, `with Coding(False) as coder` gives the coder, which is also the workspace. For each
stage but a FIXED map, a kernel that is handed it does what `write_plan` does:

    mark = coder.newest
    send(channel, coder, encode(coder, fields, values), "data")
    coder.release(mark)

`encode` is slow to compile but knows no channel, as `restore` for a reader.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from mixcode import Channel, kernel
from mixcode.entropy.rans.message import code_message
from mixcode.entropy.rans.workspace import address_of, held_at
from mixcode.models.fast_arrays.v1.maps import FIXED, TABLE
from mixcode.models.fast_arrays.v1.stages import (
    FIELDS,
    LINE,
    MAPPED,
    MESSAGE,
    PLANE,
    SECOND,
    STRUCTURE,
    code_contents,
    keep_fields,
    new_stage,
    prepare_fine_bits,
    prepare_plane,
    run_coder,
)
from mixcode.models.fast_arrays.v1.syntax import Bits, Fields, code_fields


@dataclass(frozen=True)
class Plan:
    """A writer's stage: its fields, the values that it holds itself, and its members' plans."""

    fields: Fields
    values: Bits
    members: tuple["Plan", ...] = ()


def write_plan(channel: Channel, coder: Any, plan: Plan, label: str = "data") -> None:
    mark, fields = coder.newest, plan.fields
    mapping = fields.item(1) if fields.item(0) == MAPPED else None
    keys = plan.members[0].values if mapping == FIXED else plan.values
    stage = _encode(
        coder, fields, _address(plan.values), _address(keys), len(keys), plan.values.itemsize
    )
    send(channel, coder, stage, label)
    for number, member in enumerate(plan.members):
        write_plan(channel, coder, member, STRUCTURE if mapping == TABLE and not number else label)
    if mapping == FIXED:
        _send_fine_bits(channel, coder, stage)
    coder.release(mark)


@kernel
def _address(values: Bits) -> int:
    return int(address_of(values))


@kernel
def encode(coder: Any, fields: Fields, values: Bits) -> int:
    """Gives the stage. Its values must live until it is sent."""
    return _encode(coder, fields, _address(values), 0, len(values), values.itemsize)


@kernel(inline=False)
def _encode(coder: Any, fields: Fields, values: int, keys: int, count: int, width: int) -> int:
    stage = new_stage(coder, values, count, width)
    cells = held_at(stage, np.int64)
    keep_fields(coder, cells, fields)
    if fields[0] == PLANE:
        prepare_plane(coder, cells)
    elif fields[0] == MAPPED and fields[1] == FIXED:
        prepare_fine_bits(coder, cells)
        cells[SECOND] = keys
    if cells[MESSAGE]:
        run_coder(coder, cells)
    return stage


@kernel(inline=False)
def send(channel: Channel, coder: Any, stage: int, label: Any) -> None:
    cells, outer = held_at(stage, np.int64), channel.label("structure")
    cells[LINE] = label
    code_fields(channel, held_at(cells[FIELDS], np.int64))
    code_contents(channel, coder, cells)
    channel.label(outer)


@kernel
def _send_fine_bits(channel: Channel, coder: Any, stage: int) -> None:
    cells = held_at(stage, np.int64)
    code_message(channel, coder, cells[MESSAGE], cells[LINE])
