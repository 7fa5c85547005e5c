"""Few records of very many fields, which version 1 takes as plain bytes."""

import itertools

import numpy as np

from mixcode.models.arrays.v1.structure.members import Member, all_members
from mixcode.models.arrays.v1.types import DType

MAX_RUNS = 256


def runs_of(dtype: DType) -> list[Member]:
    """Neighbouring members of one type, as one subarray."""
    runs = []
    for member, run in itertools.groupby(all_members(dtype), lambda each: each[1]):
        (offset, _), *more = run
        joined = np.dtype((member.base, (1 + len(more), *member.shape))) if more else member
        runs.append((offset, joined))
    return runs
