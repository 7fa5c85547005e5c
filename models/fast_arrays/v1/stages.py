"""A column of 32 or 64 bits as a tree of stages. Each has its fields, and then its members.

In compiled code a stage is a run of cells in the coder's workspace, known by its address.
"""

from typing import Any

import numpy as np

from mixcode import Channel, kernel
from mixcode.entropy.rans.message import code_message, new_message
from mixcode.entropy.rans.workspace import held_at, view
from mixcode.models.fast_arrays.v1.engine.plane import buffer_size, code_plane
from mixcode.models.fast_arrays.v1.engine.settings import (
    ALPHABET,
    BANKS,
    CONTEXTS,
    STEPS,
    TAPS,
    lay_out,
)
from mixcode.models.fast_arrays.v1.maps import code_fine_bits
from mixcode.models.fast_arrays.v1.syntax import Fields, code_list, require
from mixcode.plugin import TABLE_LANES

CONSTANT, PLANE, MAPPED, LISTED, STORED, PATCHED, SUMMED, REPEATED, INTERLEAVED, GRIDDED = range(10)

STRUCTURE = "structure"
MAX_LISTED = 1024
MAX_INTERLEAVED = 256

# A stage's cells. FIRST and SECOND hold what it needs beside its values, and LINK the next stage.
COUNT, WIDTH, DEPTH, LINE, VALUES, FIELDS, MESSAGE, FIRST, SECOND, LINK = range(10)
_CELLS = 10


@kernel
def new_stage(coder: Any, values: int, count: int, width: int) -> int:
    """For so many values at an address, each of `width` bytes."""
    stage = int(coder.zeros(8 * _CELLS))
    cells = held_at(stage, np.int64)
    cells[VALUES], cells[COUNT], cells[WIDTH] = values, count, width
    return stage


@kernel
def keep_fields(coder: Any, cells: Fields, fields: Fields) -> None:
    cells[FIELDS] = coder.take(8 * len(fields))
    for index in range(len(fields)):
        held_at(cells[FIELDS], np.int64)[index] = fields[index]


@kernel
def prepare_plane(coder: Any, cells: Fields) -> None:
    require(cells[WIDTH] == 4)
    fields = held_at(cells[FIELDS], np.int64)
    cells[FIRST] = coder.take(8 * (TAPS + len(fields) // 2))
    layout = held_at(cells[FIRST], np.int64)
    lay_out(fields, cells[COUNT], layout)
    calls = 3 * layout[STEPS]
    cells[MESSAGE] = new_message(coder, layout[CONTEXTS], layout[ALPHABET], calls, layout[BANKS])


@kernel
def prepare_fine_bits(coder: Any, cells: Fields) -> None:
    cells[MESSAGE] = new_message(coder, 0, 1, 2 * (cells[COUNT] // TABLE_LANES + 1), 1)


@kernel(inline=False)
def run_coder(coder: Any, cells: Fields) -> None:
    """Between a stage's message and its values. A FIXED map's keys are its SECOND."""
    fields, values = held_at(cells[FIELDS], np.int64), view(cells[VALUES], np.int32, cells[COUNT])
    coder.open(cells[MESSAGE])
    if fields[0] == PLANE:
        code_plane(coder, values, fields, held_at(cells[FIRST], np.int64))
    else:
        code_fine_bits(coder, fields, view(cells[SECOND], np.int32, len(values)), values)
    coder.close(cells[MESSAGE])


@kernel
def code_contents(channel: Channel, coder: Any, cells: Fields) -> None:
    """What follows a stage's fields in the channel, but for its members."""
    fields, values, count = held_at(cells[FIELDS], np.int64), cells[VALUES], cells[COUNT]
    if fields[0] == PLANE:
        channel.reserve(buffer_size(held_at(cells[FIRST], np.int64)))
        code_message(channel, coder, cells[MESSAGE], cells[LINE])
    elif fields[0] in (LISTED, STORED):
        outer = channel.label(cells[LINE])
        if fields[0] == STORED:
            channel.plain(view(values, np.uint32, count * cells[WIDTH] // 4))
        else:
            require(count <= MAX_LISTED and 0 <= fields[3] <= 64)
            if cells[WIDTH] == 4:
                code_list(channel, view(values, np.int32, count), fields[1], fields[2], fields[3])
            else:
                code_list(channel, view(values, np.int64, count), fields[1], fields[2], fields[3])
        channel.label(outer)
