"""Choosing a tree that codes the frequent bytes in one step."""

import numpy as np
from numpy.typing import NDArray

from mixcode.models.bytes.v1.basics import LANES
from mixcode.models.bytes.v1.mixing.tree import NIBBLES


def choose_depths(
    counts: NDArray[np.int64], most_steps: float, digits_apart: bool
) -> tuple[int, ...]:
    """The shortest code of up to three steps, or nibbles if it needs over `most_steps` a byte."""
    order = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
    in_one_step = len(order)
    if digits_apart:  # the mixer can then weigh a context on "a digit" apart from on which
        digits = np.isin(order, list(b"0123456789"))
        others, in_one_step = order[~digits], int((~digits).sum())
        order = np.r_[others[:LANES], order[digits], others[LANES:]]
    covered = np.r_[0, np.cumsum(counts[order])]
    ones = np.arange(min(LANES, in_one_step) + 1)
    # Of 4,096 codes of three steps, a byte takes 256, 16 or 1.
    twos = np.minimum((4096 - 255 * ones - len(order)) // 15, len(order) - ones)
    ones, twos = ones[twos >= 0], twos[twos >= 0]
    steps = 3 * covered[-1] - covered[ones] - covered[ones + twos]
    best = np.argmin(steps)
    if steps[best] > most_steps * covered[-1]:
        return NIBBLES
    depths = np.zeros(256, np.int64)
    depths[order] = 3
    depths[order[: ones[best] + twos[best]]] = 2
    depths[order[: ones[best]]] = 1
    return tuple(depths.tolist())
