"""Splits a part of an array into columns, each of which is a plane of numbers or strings."""

import numpy as np

from mixcode import Channel, DamagedError
from mixcode.models.arrays.v1.planner import Planner, Split
from mixcode.models.arrays.v1.structure.members import Member, as_numbers, is_wide, members_of
from mixcode.models.arrays.v1.structure.parts import parts
from mixcode.models.arrays.v1.structure.records import MAX_RUNS, runs_of
from mixcode.models.arrays.v1.syntax import code_number
from mixcode.models.arrays.v1.types import Array

Columns = list[tuple[Array, Planner]]  # views, each with its planner

MAX_INTERLEAVED = 16  # series
MAX_COLUMNS = 256  # that one field is split into
JOINED = max(Split) + 1  # in version 2, in place of the split of a wide record's bytes


def find_columns(channel: Channel, array: Array, planner: Planner, version: int) -> Columns:
    if version == 1 or not is_wide(array):
        return _columns_of(channel, array, members_of(array), planner)
    opaque = array.view(f"V{array.itemsize}")
    if not (joins := planner.joins_fields(array)):
        planner.round_opaque(array, [(0, opaque.dtype)])
    split = code_number(channel, JOINED if joins else planner.split(as_numbers(opaque)), JOINED)
    if split != JOINED:
        columns, exactly = _split_along(as_numbers(opaque), split), planner.for_field(opaque)
        return [(part, exactly) for column in columns for part in parts(column)]
    if len(runs := runs_of(array.dtype)) > MAX_RUNS:
        raise DamagedError("a record is split into too many runs of fields")
    return _columns_of(channel, array, runs, planner)


def _columns_of(channel: Channel, array: Array, members: list[Member], planner: Planner) -> Columns:
    planner.round_opaque(array, members)
    raw = array.view(f"V{array.itemsize}")[..., None].view(np.uint8)
    columns: Columns = []
    for offset, dtype in members:
        field = raw[..., offset : offset + dtype.itemsize].view(dtype.base)
        field = field.reshape(array.shape + dtype.shape)
        field_planner = planner.for_field(field)
        for column in _split(channel, as_numbers(field), field_planner):
            # One huge element may still need cutting.
            columns += [(part, field_planner) for part in parts(column)]
    return columns


def _split(channel: Channel, array: Array, planner: Planner) -> list[Array]:
    if array.dtype.kind in "SU":
        return [array]
    if array.ndim == 1:
        period = planner.interleaving(array)
        period = code_number(channel, period - 1, min(MAX_INTERLEAVED, len(array)) - 1) + 1
        whole = len(array) // period * period
        series = *(array[first:whole:period] for first in range(period)), array[whole:]
        return [part for part in series if len(part)]
    return _split_along(array, code_number(channel, planner.split(array), max(Split)))


def _split_along(array: Array, split: int) -> list[Array]:
    if split == Split.WHOLE:
        return [array]
    columns = np.moveaxis(array, -1, 0) if split == Split.COLUMNS else array
    if len(columns) > MAX_COLUMNS:
        raise DamagedError("an array is split into too many columns")
    return list(columns)
