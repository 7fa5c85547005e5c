"""The step that integers have in common, and the trend of a series."""

import numpy as np

from mixcode import kernel
from mixcode.models.arrays.v1.types import Keys
from mixcode.models.survey.estimates import mean_length


@kernel
def common_step(values: np.ndarray) -> int:
    """The greatest divisor of all their distances. 1 if there is none, or it is past int64."""
    step, first = np.uint64(0), np.int64(values[0])
    for value in values:
        rest = np.uint64(max(np.int64(value), first) - min(np.int64(value), first))
        while step:
            rest, step = step, rest % step
        step = rest
        if step == 1:
            break
    return max(int(np.int64(step)), 1)


def wasted_bits_of(bits: np.ndarray, mantissa: int) -> int:
    """How many of a mantissa's lowest bits are 0 in all these floats."""
    used = int(np.bitwise_or.reduce(bits)) | 1 << mantissa
    return (used & -used).bit_length() - 1


def trend_lengths(values: np.ndarray, places: Keys, highest: int, gain: float) -> list[float]:
    """The mean length of the differences that end at these places, for each order from 1 up to
    the first that does not save `gain` bits on the one before."""
    differences = values.take(places - np.arange(highest + 1)[:, None]).astype(np.int64)
    lengths: list[float] = []
    while len(lengths) < highest and (len(lengths) < 2 or lengths[-1] <= lengths[-2] - gain):
        differences = differences[:-1] - differences[1:]
        lengths.append(mean_length(differences[0]))
    return lengths
