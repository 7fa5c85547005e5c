"""Few records of very many fields, which version 1 takes as plain bytes."""

import itertools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mixcode import Channel, DamagedError
from mixcode.models.arrays.v1.planner import Split
from mixcode.models.arrays.v1.structure.columns import Column, columns_of, find_columns, split_along
from mixcode.models.arrays.v1.structure.members import Member, all_members, as_numbers, is_wide
from mixcode.models.arrays.v1.structure.parts import parts
from mixcode.models.arrays.v1.syntax import code_number
from mixcode.models.arrays.v2.planner import Planner

JOINED = max(Split) + 1  # in place of the bytes' split
MAX_RUNS = 256


def runs_of(dtype: np.dtype[Any]) -> list[Member]:
    """Neighbouring members of one type, as one subarray."""
    runs = (list(run) for _, run in itertools.groupby(all_members(dtype), lambda each: each[1]))
    return [(run[0][0], _times(run[0][1], len(run))) for run in runs]


def _times(dtype: np.dtype[Any], count: int) -> np.dtype[Any]:
    return dtype if count == 1 else np.dtype((dtype.base, (count, *dtype.shape)))


def find_record_columns(channel: Channel, array: NDArray[Any], planner: Planner) -> list[Column]:
    if not is_wide(array):
        return find_columns(channel, array, planner)
    opaque = array.view(f"V{array.itemsize}")
    joins = planner.joins_fields(array)
    if not joins:
        planner.round_opaque(array, [(0, opaque.dtype)])
    split = code_number(channel, JOINED if joins else planner.split(as_numbers(opaque)), JOINED)
    if split != JOINED:
        columns, exactly = split_along(as_numbers(opaque), split), planner.for_field(opaque)
        return [(part, exactly) for column in columns for part in parts(column)]
    runs = runs_of(array.dtype)
    if len(runs) > MAX_RUNS:
        raise DamagedError("a record is split into too many runs of fields")
    return columns_of(channel, array, runs, planner)
