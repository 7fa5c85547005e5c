"""Splits an array into planes of plain numbers: fields, unlike columns, and parts of strings."""

from collections.abc import Container, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mixcode import Channel
from mixcode.container.format.dtypes import has_overlaps, without_gaps
from mixcode.errors import DamagedError
from mixcode.models.arrays import survey
from mixcode.models.arrays.choice import SHORT
from mixcode.models.arrays.engine.mixer import SCRAMBLE
from mixcode.models.arrays.fields import code_flag, code_number
from mixcode.models.arrays.frame import NO_TAGS, Frame, Side
from mixcode.models.arrays.lossy import EXACTLY, Tolerance, code_numbers, round_plane
from mixcode.models.arrays.parts import parts
from mixcode.models.arrays.repeats import as_items, code_strings, code_uses, has_repeated_rows

Column = tuple[NDArray[Any], Tolerance]

WHOLE, COLUMNS, ROWS = range(3)
CHANNELS = 4  # a last axis this short is always taken apart
NARROW = 16  # and so is that of a long table
WIDEST = 256  # of the tables that are ever taken apart
SHORTEST = 64  # of the columns that are worth a description of their own
SOME_FIELDS = 32  # a record with more fields than this and than rows is taken as plain bytes


def code_array(channel: Channel, array: NDArray[Any], tolerance: Tolerance) -> None:
    """Code a contiguous array in place."""
    plain = array.ndim > 1 and array.dtype.kind in "biuf" and array.itemsize <= 8
    chosen = plain and not (channel.reading or tolerance.error) and has_repeated_rows(array)
    if plain and code_flag(channel, chosen):
        firsts, numbers = code_uses(channel, as_items(array), Frame(array.shape[:1]))
        rows = array[firsts]
        _code_members(channel, rows, tolerance)
        array[...] = rows[numbers]
    else:
        _code_members(channel, array, tolerance)


def _code_members(channel: Channel, array: NDArray[Any], tolerance: Tolerance) -> None:
    members = list(_members(array.dtype, 0))
    if len(members) > max(SOME_FIELDS, array.size):
        members = [(0, np.dtype(f"V{array.itemsize}"))]
    if tolerance.error and not channel.reading and not has_overlaps(array.dtype):
        planes = {offset for offset, dtype in members if dtype.base.kind != "V"}
        _round_within_bytes(array, planes, tolerance)
    raw = array.view(f"V{array.itemsize}")[..., None].view(np.uint8)
    columns: list[Column] = []
    for offset, dtype in members:
        field = raw[..., offset : offset + dtype.itemsize].view(dtype.base)
        numbers, allowed = _as_numbers(field.reshape(array.shape + dtype.shape), tolerance)
        for column in _split(channel, numbers):  # one huge element may still need cutting
            columns += [(part, allowed) for part in parts(column)]
    _code_columns(channel, columns)


def _round_within_bytes(
    array: NDArray[Any], planes: Container[int], tolerance: Tolerance, offset: int = 0
) -> None:
    """Round in place the fields that will be coded as plain bytes: those not at `planes`."""
    if array.dtype.names is not None:
        fields: Any = array.dtype.fields
        for name in array.dtype.names:
            _round_within_bytes(array[name], planes, tolerance, offset + fields[name][1])
    elif offset not in planes and array.dtype.kind in "iufc" and array.size:
        numbers, allowed = _as_numbers(array, tolerance)
        if rounded := round_plane(_flat(numbers), allowed):
            numbers[...] = rounded.values.reshape(numbers.shape)


def _flat(column: NDArray[Any]) -> NDArray[Any]:
    return np.ascontiguousarray(column, column.dtype.newbyteorder("=")).ravel()


def _members(dtype: np.dtype[Any], start: int) -> Iterator[tuple[int, np.dtype[Any]]]:
    """Offsets and plain types that cover each byte once, padding included."""
    fields = dtype.base.fields
    if fields is None or dtype.base != dtype:
        if dtype.itemsize:
            yield start, without_gaps(dtype) if fields is None else np.dtype(f"V{dtype.itemsize}")
        return
    end = 0
    for member, offset, *_ in sorted(fields.values(), key=lambda field: field[1]):
        if offset >= end:
            yield from _members(np.dtype(f"V{offset - end}"), start + end)
            yield from _members(member, start + offset)
            end = offset + member.itemsize
    yield from _members(np.dtype(f"V{dtype.itemsize - end}"), start + end)


def _as_numbers(field: NDArray[Any], tolerance: Tolerance) -> Column:
    """A view as integers, floats of up to 8 bytes or strings, and the error allowed in that."""
    kind, size, order = field.dtype.kind, field.itemsize, field.dtype.str[0]
    if kind in "iuSU" or (kind == "f" and size <= 8):
        return field, tolerance
    if kind == "c" and size <= 16:
        return field[..., None].view(f"{order}f{size // 2}"), tolerance.for_parts(field)
    if kind in "bmM":
        return field.view(f"{order}i{size}"), EXACTLY
    return field[..., None].view(f"<u{4 if kind in 'fc' else 1}"), EXACTLY


def _unlike(table: NDArray[Any]) -> bool:
    """Whether the columns are better off with a description and a predictor each."""
    rows, columns = table.shape
    if columns <= NARROW and rows >= 16 * max(columns, NARROW):
        return True
    if columns > WIDEST or rows < max(SHORTEST, 2 * columns):
        return False
    picks = Frame((rows,)).sample(2048 // columns + 8, 1)
    here, north = (np.nan_to_num(table[at].astype(np.float64)) for at in (picks, picks - 1))
    down = here - north
    unit = survey.middle(np.abs(down[down != 0])) / 64 if down.any() else 1.0
    steps = down, np.diff(here), np.diff(down)
    own, west, both = (survey.mean_length(np.fmin(np.abs(step / unit), 2**16)) for step in steps)
    return own + 0.25 < min(west - 1, both)


def _choose_split(array: NDArray[Any]) -> int:
    if array.shape[-1] <= CHANNELS and array.size >= SHORTEST * array.shape[-1]:
        return COLUMNS
    if array.ndim > 2 or array.size < SHORT:
        return WHOLE
    return COLUMNS if _unlike(array) else ROWS if _unlike(array.T) else WHOLE


def _interleaving(series: NDArray[Any]) -> int:
    """How many unlike series take turns in this one, or 1."""
    if len(series) < SHORT:
        return 1
    window = series[Frame(series.shape).sample(256, NARROW + 1) - np.arange(NARROW + 2)[:, None]]
    window = np.nan_to_num(window.astype(np.float64))
    steps = np.abs(window[1:] - window[0])
    unit = np.sort(steps[steps > 0])[np.count_nonzero(steps) // 64] if steps.any() else 1.0
    lengths = [survey.mean_length(np.fmin(step / unit, 2**40)) for step in steps]
    for period in range(2, NARROW + 1):
        if lengths[period - 1] + 2 < min(*lengths[: period - 1], lengths[period]):
            return period
    return 1


def _split(channel: Channel, array: NDArray[Any]) -> list[NDArray[Any]]:
    if array.dtype.kind in "SU":
        return [array]
    if array.ndim == 1:
        period = 1 if channel.reading else _interleaving(array)
        period = code_number(channel, period - 1, min(NARROW, len(array)) - 1) + 1
        whole = len(array) // period * period
        parts = *(array[first:whole:period] for first in range(period)), array[whole:]
        return [part for part in parts if len(part)]
    split = code_number(channel, WHOLE if channel.reading else _choose_split(array), ROWS)
    if split == WHOLE:
        return [array]
    columns = np.moveaxis(array, -1, 0) if split == COLUMNS else array
    if len(columns) > WIDEST:
        raise DamagedError("an array is split into too many columns")
    return list(columns)


def _code_columns(channel: Channel, columns: list[Column]) -> None:
    """Code views in place, each knowing those of its shape that came just before it."""
    tags, shape = NO_TAGS, None
    sides: list[Side] = []
    for number, (column, tolerance) in enumerate(columns, 1):
        if column.shape != shape:
            tags, sides, shape = NO_TAGS, [], column.shape
        frame = Frame(column.shape, tags=tags, sides=sides, last=number == len(columns))
        values = _flat(column)
        if values.dtype.kind in "SU":
            values, keys = code_strings(channel, values, frame)
        else:
            values = code_numbers(channel, values, frame, tolerance)
            keys = values.view(f"i{values.itemsize}")
        column[...] = values.reshape(column.shape)
        if not frame.last:
            tags = ((tags ^ tags >> 31) + keys if len(tags) else keys.astype(np.int64)) * SCRAMBLE
