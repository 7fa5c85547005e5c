"""Reads a column in two passes: its stages from the channel, and then the values from those.

From Python, `with Coding(True) as coder` gives the coder, which is also the workspace. A kernel
that is handed it may read any number of columns, one after another:

    mark = coder.newest
    restore(coder, receive(channel, coder, values))
    coder.release(mark)

That is all of `code_array` for 1 to `MAX_VALUES` flat numbers of 32 or 64 bits. `receive` is quick
to compile, and `restore` is slow but knows no channel. So it is best to receive all columns in one
kernel, and restore them in another, whose code then serves every kind of channel.
"""

from typing import Any

import numpy as np

from mixcode import Channel, DamagedError, kernel, lanes
from mixcode.entropy.rans.message import code_message
from mixcode.entropy.rans.workspace import address_of, held_at, view
from mixcode.models.fast_arrays.v1.maps import FIXED, MAP_FIELDS, TABLE, Map, expand
from mixcode.models.fast_arrays.v1.stages import (
    CONSTANT,
    COUNT,
    DEPTH,
    FIELDS,
    FIRST,
    GRIDDED,
    INTERLEAVED,
    LINE,
    LINK,
    MAPPED,
    MAX_INTERLEAVED,
    MESSAGE,
    PATCHED,
    PLANE,
    REPEATED,
    SECOND,
    SUMMED,
    VALUES,
    WIDTH,
    code_contents,
    keep_fields,
    new_stage,
    prepare_fine_bits,
    prepare_plane,
    run_coder,
)
from mixcode.models.fast_arrays.v1.syntax import MAX_FIELDS, Bits, Fields, code_fields, require

DEEPEST = 32
_EFFORT, _SPARE_EFFORT = 32, 4096  # all stages together hold at most so many times the values
_FEWEST_FIELDS = np.array([2, 1, MAP_FIELDS, 4, 1, 2, 2, 2, 2, 4])  # of each kind


def read_column(channel: Channel, coder: Any, values: Bits) -> None:
    restore(coder, receive(channel, coder, values))


@kernel
def receive(channel: Channel, coder: Any, values: Bits, label: Any = "data") -> int:
    """Gives the last stage, which links back to the first. The values must live until then."""
    stage = new_stage(coder, address_of(values), len(values), values.itemsize)
    held_at(stage, np.int64)[LINE] = label
    return _receive_stages(channel, coder, stage)


@kernel(inline=False)
def _receive_stages(channel: Channel, coder: Any, waiting: int) -> int:
    """A stage moves from the stack of those that wait to the stack of those that have come."""
    outer, room, come = channel.label("structure"), lanes.scratch(np.int64, MAX_FIELDS), 0
    structure, before = channel.label("structure"), coder.held
    effort = _EFFORT * held_at(waiting, np.int64)[COUNT] + _SPARE_EFFORT
    while waiting:
        stage, cells = waiting, held_at(waiting, np.int64)
        waiting, effort = cells[LINK], effort - cells[COUNT]
        if cells[MESSAGE]:  # a FIXED map's fine bits
            code_message(channel, coder, cells[MESSAGE], cells[LINE])
            continue
        if effort < 0 or cells[DEPTH] >= DEEPEST:
            raise DamagedError("an array has too many stages")
        keep_fields(coder, cells, room[: code_fields(channel, room)])
        waiting = _prepare(coder, cells, waiting, structure)
        channel.reserve(coder.held - before)
        code_contents(channel, coder, cells)
        cells[LINK], come = come, stage
    channel.label(outer)
    return come


@kernel(inline=False)
def _push(coder: Any, parent: Fields, waiting: int, values: int, count: int, width: int) -> int:
    member = new_stage(coder, values, count, width)
    cells = held_at(member, np.int64)
    cells[DEPTH], cells[LINE], cells[LINK] = parent[DEPTH] + 1, parent[LINE], waiting
    return member


@kernel
def _prepare(coder: Any, cells: Fields, waiting: int, structure: int) -> int:
    """Check a stage's fields, and push its members, the last one first."""
    fields = held_at(cells[FIELDS], np.int64)
    kind, count, width = fields[0], cells[COUNT], cells[WIDTH]
    require(0 <= kind <= GRIDDED and len(fields) >= _FEWEST_FIELDS[kind])
    if kind == PLANE:
        prepare_plane(coder, cells)
    elif kind == MAPPED:
        return _prepare_map(coder, cells, waiting, structure)
    elif kind == PATCHED:
        require(0 < fields[1] <= count)
        cells[FIRST], cells[SECOND] = coder.take(fields[1] * width), coder.take(4 * fields[1])
        waiting = _push(coder, cells, waiting, cells[FIRST], fields[1], width)
        waiting = _push(coder, cells, waiting, cells[SECOND], fields[1], 4)
    elif kind == REPEATED:
        require(0 < fields[1] <= count)
        cells[FIRST], cells[SECOND] = coder.take((fields[1] + 1) * width), coder.take(4 * count)
        waiting = _push(coder, cells, waiting, cells[SECOND], count, 4)
        waiting = _push(coder, cells, waiting, cells[FIRST], fields[1], width)
    elif kind == INTERLEAVED:
        require(1 < fields[1] <= MAX_INTERLEAVED and not count % fields[1])
        cells[FIRST], rows = coder.take(count * width), count // fields[1]
        for first in range(count - rows, -1, -rows):
            waiting = _push(coder, cells, waiting, cells[FIRST] + first * width, rows, width)
    require(kind != GRIDDED or width == 8)
    if kind in (PATCHED, SUMMED, GRIDDED):
        waiting = _push(coder, cells, waiting, cells[VALUES], count, width)
    return waiting


@kernel
def _prepare_map(coder: Any, cells: Fields, waiting: int, structure: int) -> int:
    """The keys lie at the end of the values' own memory."""
    fields, count, width = held_at(cells[FIELDS], np.int64), cells[COUNT], cells[WIDTH]
    kind, entries, missed = fields[1], fields[2] if fields[1] == TABLE else 0, fields[7]
    require(0 <= missed <= count and (kind != TABLE or 0 < entries <= count))
    cells[FIRST], cells[SECOND] = coder.take(entries * width), coder.take(4 * missed)
    if kind == FIXED:
        require(width == 4 and not missed)
        prepare_fine_bits(coder, cells)
        cells[SECOND], waiting = cells[VALUES], _push(coder, cells, waiting, 0, 0, 0)
        held_at(waiting, np.int64)[MESSAGE] = cells[MESSAGE]
    if missed:
        waiting = _push(coder, cells, waiting, cells[SECOND], missed, 4)
    waiting = _push(coder, cells, waiting, cells[VALUES] + count * (width - 4), count, 4)
    if entries:
        waiting = _push(coder, cells, waiting, cells[FIRST], entries, width)
        held_at(waiting, np.int64)[LINE] = structure
    return waiting


@kernel(inline=False)
def restore(coder: Any, stage: int) -> None:
    """Fill the values of a column that was received. Members come after their stage, so going
    backwards has them ready."""
    while stage:
        cells, mark = held_at(stage, np.int64), coder.newest
        if cells[MESSAGE]:
            run_coder(coder, cells)
        elif cells[WIDTH] == 4:
            _undo(cells, view(cells[VALUES], np.int32, cells[COUNT]))
        else:
            _undo(cells, view(cells[VALUES], np.int64, cells[COUNT]))
        coder.release(mark)
        stage = cells[LINK]


@kernel(inline=False)
def _undo(cells: Fields, values: Bits) -> None:
    fields, count = held_at(cells[FIELDS], np.int64), len(values)
    if fields[0] == CONSTANT:
        values[:] = fields[1]
    elif fields[0] == MAPPED:
        keys = view(cells[VALUES] + count * (values.itemsize - 4), np.int32, count)
        table, misses = held_at(cells[FIRST], values.dtype), held_at(cells[SECOND], np.int32)
        expand(fields, keys, table, misses, values)
    elif fields[0] == PATCHED:
        _add_patches(values, held_at(cells[SECOND], np.int32), held_at(cells[FIRST], values.dtype))
    elif fields[0] == SUMMED:
        _add_up(values, fields[1])
    elif fields[0] == REPEATED:
        _look_back(values, held_at(cells[SECOND], np.int32), held_at(cells[FIRST], values.dtype))
    elif fields[0] == INTERLEAVED:
        _interleave(values, held_at(cells[FIRST], values.dtype), fields[1])
    elif fields[0] == GRIDDED:
        _to_points(values, Map(0, fields[1], fields[2], fields[3], 0, 0, 0))


@kernel
def _add_up(values: Bits, total: int) -> None:
    for index in range(len(values)):
        total += values[index]
        values[index] = total


@kernel
def _add_patches(values: Bits, gaps: Bits, patches: Bits) -> None:
    place = -1
    for index in range(len(gaps)):
        place += gaps[index] + 1
        if not 0 <= place < len(values):
            raise DamagedError("a patch lies outside its array")
        values[place] += patches[index]


@kernel
def _look_back(values: Bits, distances: Bits, news: Bits) -> None:
    """A distance of 0 takes the next new value. `news` has one to spare."""
    taken = 0
    for index in range(len(values)):
        distance = distances[index]
        values[index] = news[taken]
        taken += distance == 0
        if not 0 <= distance <= index or taken == len(news):
            raise DamagedError("an array repeats a value that it does not have")
        values[index] = values[index - distance]


@kernel
def _interleave(values: Bits, columns: Bits, period: int) -> None:
    rows = len(values) // period
    for row in range(rows):
        for column in range(period):
            lanes.store(values, row * period + column, lanes.load(columns, column * rows + row, 0))


@kernel
def _to_points(values: Bits, grid: Map) -> None:
    """A NaN's sign would depend on the CPU, so it becomes 0."""
    for index in range(len(values)):
        point = grid.grid_points(values[index])
        values[index] = lanes.reinterpret(point, np.int64) if point == point else 0
