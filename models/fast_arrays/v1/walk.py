"""Takes a column's stages to and from a channel, in compiled code.

A reader calls `receive` and `restore` for a column, a writer `encode` and `send` for each stage.
The words are the values of `width` bytes, seen as int32. The coder is also the workspace.
`restore` and `encode` are slow to compile but know no channel. Kept out of the kernels that do,
their code serves every kind of channel.
"""

from typing import Any

import numpy as np

from mixcode import Channel, DamagedError, kernel, lanes
from mixcode.entropy.rans.message import code_message, new_message
from mixcode.entropy.rans.workspace import address_of, held_at, view
from mixcode.models.fast_arrays.v1 import maps, stages
from mixcode.models.fast_arrays.v1.engine import settings
from mixcode.models.fast_arrays.v1.engine.plane import code_plane
from mixcode.models.fast_arrays.v1.stages import MAPPED, PATCHED, PLANE
from mixcode.models.fast_arrays.v1.syntax import Bits, Fields, code_fields, code_list, require

DEEPEST = 32
_EFFORT, _SPARE_EFFORT = 32, 4096  # all stages together hold at most so many times the values
_ROOM = 1024  # for a stage's fields

# A stage is a run of cells in the workspace. From VALUES on they hold addresses.
COUNT, WIDTH, DEPTH, LINE, VALUES, FIELDS, LAYOUT, MESSAGE, ALIKE, NARROW, LINK = range(11)


@kernel(inline=False)
def _push(coder: Any, link: int, at: int, count: int, width: int, depth: int, label: Any) -> int:
    stage = int(coder.zeros(8 * (LINK + 1)))
    cells = held_at(stage, np.int64)
    cells[VALUES], cells[COUNT], cells[WIDTH] = at, count, width
    cells[DEPTH], cells[LINE], cells[LINK] = depth, label, link
    return stage


@kernel(inline=False)
def _prepare(coder: Any, cells: Fields, fields: Fields) -> None:
    """Keep the fields, and lay a plane out."""
    require(0 <= fields[0] <= stages.GRIDDED and len(fields) >= stages.FEWEST_FIELDS[fields[0]])
    cells[FIELDS] = coder.take(8 * len(fields))
    for index in range(len(fields)):
        held_at(cells[FIELDS], np.int64)[index] = fields[index]
    if fields[0] == PLANE:
        require(cells[WIDTH] == 4)
        cells[LAYOUT] = coder.take(8 * (settings.TAPS + len(fields) // 2))
        limits = settings.lay_out(fields, cells[COUNT], held_at(cells[LAYOUT], np.int64))
        cells[MESSAGE] = new_message(coder, limits[0], limits[1], limits[2], limits[3])


@kernel
def code_contents(channel: Channel, coder: Any, cells: Fields) -> None:
    """What follows a stage's fields in the channel, but for its members."""
    fields, values, count = held_at(cells[FIELDS], np.int64), cells[VALUES], cells[COUNT]
    if cells[LAYOUT]:
        channel.reserve(held_at(cells[LAYOUT], np.int64)[settings.BYTES])
    if cells[LAYOUT] or not cells[WIDTH]:
        code_message(channel, coder, cells[MESSAGE], cells[LINE])
    outer = channel.label(cells[LINE])
    if fields[0] == stages.STORED:
        channel.plain(view(values, np.uint32, count * cells[WIDTH] // 4))
    elif fields[0] == stages.LISTED:
        require(count <= stages.MAX_LISTED and 0 <= fields[3] <= 64)
        if cells[WIDTH] == 4:
            code_list(channel, view(values, np.int32, count), fields[1], fields[2], fields[3])
        else:
            code_list(channel, view(values, np.int64, count), fields[1], fields[2], fields[3])
    channel.label(outer)


@kernel(inline=False)
def _run_coder(coder: Any, cells: Fields) -> None:
    """Between a stage's message and its values."""
    fields, values = held_at(cells[FIELDS], np.int64), view(cells[VALUES], np.int32, cells[COUNT])
    coder.open(cells[MESSAGE])
    if cells[LAYOUT]:
        code_plane(coder, values, fields, held_at(cells[LAYOUT], np.int64))
    elif coder.reading:
        maps.code_fine_bits(coder, fields, values, values)
    coder.close(cells[MESSAGE])


@kernel(inline=False)
def encode(coder: Any, fields: Fields, words: Bits, width: int) -> int:
    """Gives the stage."""
    stage = _push(coder, 0, address_of(words), 4 * len(words) // width, width, 0, 0)
    _prepare(coder, held_at(stage, np.int64), fields)
    if fields[0] == PLANE:
        _run_coder(coder, held_at(stage, np.int64))
    return stage


@kernel
def send(channel: Channel, coder: Any, stage: int, label: Any) -> None:
    cells, outer = held_at(stage, np.int64), channel.label("structure")
    cells[LINE] = label
    code_fields(channel, held_at(cells[FIELDS], np.int64))
    code_contents(channel, coder, cells)
    channel.label(outer)


@kernel
def receive(channel: Channel, coder: Any, words: Bits, width: int) -> int:
    """Each stage moves from the stack of those that wait to the stack of those that have come,
    which it gives. It gives 0 for a smooth field, which is no tree of stages."""
    waiting = _push(coder, 0, address_of(words), 4 * len(words) // width, width, 0, "data")
    outer, room, come = channel.label("structure"), lanes.scratch(np.int64, _ROOM), 0
    effort, before = _EFFORT * (4 * len(words) // width) + _SPARE_EFFORT, coder.held
    while waiting:
        stage, cells = waiting, held_at(waiting, np.int64)
        waiting, effort = cells[LINK], effort - cells[COUNT]
        if effort < 0 or cells[DEPTH] >= DEEPEST:
            raise DamagedError("an array has too many stages")
        if cells[WIDTH]:  # or else it stands for a FIXED map's fine bits
            fields = room[: code_fields(channel, room)]
            if fields[0] == stages.SMOOTH and not come:
                break
            _prepare(coder, cells, fields)
            waiting, cells[LINK], come = _push_members(coder, cells, waiting), come, stage
        channel.reserve(coder.held - before)
        code_contents(channel, coder, cells)
    channel.label(outer)
    return come


@kernel(inline=False)
def _push_members(coder: Any, cells: Fields, waiting: int) -> int:
    """Make room for them, and push the last one first."""
    fields, count, width = held_at(cells[FIELDS], np.int64), cells[COUNT], cells[WIDTH]
    kind, depth, line = fields[0], cells[DEPTH] + 1, cells[LINE]
    alike, narrow, parts, own_width = stages.members(fields, count, width)
    cells[ALIKE], cells[NARROW] = coder.take(alike * parts * width), coder.take(4 * narrow)
    if kind == MAPPED and fields[1] == maps.FIXED:
        require(width == 4 and not narrow)
        cells[MESSAGE] = new_message(coder, 0, 1, maps.fine_calls(count), 1)
        waiting = _push(coder, waiting, 0, 0, 0, 0, line)
        fine = held_at(waiting, np.int64)
        fine[FIELDS], fine[MESSAGE] = cells[FIELDS], cells[MESSAGE]
    if kind == PATCHED:
        waiting, parts = _push(coder, waiting, cells[ALIKE], alike, width, depth, line), 0
    if narrow:
        waiting = _push(coder, waiting, cells[NARROW], narrow, 4, depth, line)
    if own_width:  # at the end of the values' own memory
        own = cells[VALUES] + count * (width - own_width)
        waiting = _push(coder, waiting, own, count, own_width, depth, line)
    if kind == MAPPED and parts:
        return _push(coder, waiting, cells[ALIKE], alike, width, depth, "structure")
    for part in range(parts - 1, -1, -1):
        first = part * alike
        waiting = _push(coder, waiting, cells[ALIKE] + first * width, alike, width, depth, line)
    return waiting


@kernel(inline=False)
def restore(coder: Any, stage: int) -> None:
    """Fill in a column's values. Members came after their stage, so they are ready before it."""
    while stage:
        cells, mark = held_at(stage, np.int64), coder.newest
        if cells[MESSAGE]:
            _run_coder(coder, cells)
        elif cells[WIDTH] == 4:
            _undo(cells, view(cells[VALUES], np.int32, cells[COUNT]))
        else:
            _undo(cells, view(cells[VALUES], np.int64, cells[COUNT]))
        coder.release(mark)
        stage = cells[LINK]


@kernel
def _undo(cells: Fields, values: Bits) -> None:
    keys = view(cells[VALUES] + len(values) * (values.itemsize - 4), np.int32, len(values))
    alike, narrow = held_at(cells[ALIKE], values.dtype), held_at(cells[NARROW], np.int32)
    stages.undo(held_at(cells[FIELDS], np.int64), values, keys, alike, narrow)
