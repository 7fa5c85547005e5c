"""Splits a part of an array into columns, each of which is a plane of numbers or strings."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mixcode import Channel, DamagedError
from mixcode.models.arrays.v1.domain import NO_SIDE_INFO, Domain, Reference
from mixcode.models.arrays.v1.engine.mixer import HASH_FACTOR
from mixcode.models.arrays.v1.planner import Planner, Split
from mixcode.models.arrays.v1.structure.members import Member, as_numbers, flat_native, members_of
from mixcode.models.arrays.v1.structure.numbers import code_numbers
from mixcode.models.arrays.v1.structure.parts import parts
from mixcode.models.arrays.v1.structure.repeats import as_items, code_strings, code_uses
from mixcode.models.arrays.v1.syntax import code_flag, code_number
from mixcode.models.arrays.v1.types import Keys

Column = tuple[NDArray[Any], Planner]

MAX_INTERLEAVED = 16  # series
MAX_COLUMNS = 256  # that one field is split into


def find_columns(channel: Channel, array: NDArray[Any], planner: Planner) -> list[Column]:
    return columns_of(channel, array, members_of(array), planner)


@dataclass(frozen=True)
class Stages:
    """Those that a later version extends. Each is last given a planner of its own version."""

    find_columns: Callable[[Channel, NDArray[Any], Any], list[Column]] = find_columns
    code_numbers: Callable[[Channel, NDArray[Any], Domain, Any], NDArray[Any]] = code_numbers


def code_part(channel: Channel, array: NDArray[Any], planner: Planner, stages: Stages) -> None:
    """Code a contiguous array in place."""
    plain = array.ndim > 1 and array.dtype.kind in "biuf" and array.itemsize <= 8
    if plain and code_flag(channel, planner.repeats_rows(array)):
        firsts, numbers = code_uses(channel, as_items(array), Domain(array.shape[:1]), planner)
        rows = array[firsts]
        _code_columns(channel, stages.find_columns(channel, rows, planner), stages)
        array[...] = rows[numbers]
    else:
        _code_columns(channel, stages.find_columns(channel, array, planner), stages)


def columns_of(
    channel: Channel, array: NDArray[Any], members: list[Member], planner: Planner
) -> list[Column]:
    planner.round_opaque(array, members)
    raw = array.view(f"V{array.itemsize}")[..., None].view(np.uint8)
    columns: list[Column] = []
    for offset, dtype in members:
        field = raw[..., offset : offset + dtype.itemsize].view(dtype.base)
        field = field.reshape(array.shape + dtype.shape)
        field_planner = planner.for_field(field)
        for column in _split(channel, as_numbers(field), field_planner):
            # One huge element may still need cutting.
            columns += [(part, field_planner) for part in parts(column)]
    return columns


def _split(channel: Channel, array: NDArray[Any], planner: Planner) -> list[NDArray[Any]]:
    if array.dtype.kind in "SU":
        return [array]
    if array.ndim == 1:
        period = planner.interleaving(array)
        period = code_number(channel, period - 1, min(MAX_INTERLEAVED, len(array)) - 1) + 1
        whole = len(array) // period * period
        series = *(array[first:whole:period] for first in range(period)), array[whole:]
        return [part for part in series if len(part)]
    return split_along(array, code_number(channel, planner.split(array), max(Split)))


def split_along(array: NDArray[Any], split: int) -> list[NDArray[Any]]:
    if split == Split.WHOLE:
        return [array]
    columns = np.moveaxis(array, -1, 0) if split == Split.COLUMNS else array
    if len(columns) > MAX_COLUMNS:
        raise DamagedError("an array is split into too many columns")
    return list(columns)


def _code_columns(channel: Channel, columns: list[Column], stages: Stages) -> None:
    """Code views in place, each knowing those of its shape that came just before it."""
    side_info, shape = NO_SIDE_INFO, None
    references: list[Reference] = []
    for number, (column, planner) in enumerate(columns, 1):
        if column.shape != shape:
            side_info, references, shape = NO_SIDE_INFO, [], column.shape
        last = number == len(columns)
        domain = Domain(column.shape, side_info=side_info, references=references, last=last)
        values = flat_native(column)
        if values.dtype.kind in "SU":
            values, keys = code_strings(channel, values, domain, planner)
        else:
            values = stages.code_numbers(channel, values, domain, planner)
            keys = values.view(f"i{values.itemsize}")
        column[...] = values.reshape(column.shape)
        if not domain.last:
            side_info = _hash_in(side_info, keys)


def _hash_in(side_info: Keys, keys: NDArray[Any]) -> Keys:
    mixed: Keys = (side_info ^ side_info >> 31) + keys if len(side_info) else keys.astype(np.int64)
    return mixed * HASH_FACTOR
