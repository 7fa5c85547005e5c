"""Samples of a column, and lengths in bits."""

import functools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mixcode import kernel
from mixcode.models.arrays.planning.survey import sample_places
from mixcode.models.arrays.v1.domain import Domain
from mixcode.models.arrays.v1.engine.mixer import rough_log2

SAMPLE = 1024


@functools.lru_cache(maxsize=256)
def places_in(count: int, most: int = SAMPLE, first: int = 0) -> NDArray[np.int64]:
    """Shared between calls, so never written to."""
    return sample_places(Domain((count,)), most, first)


@kernel
def length_of(number: Any) -> Any:
    """About the bits of a number, sign included."""
    return rough_log2(1.0 + 2.0 * abs(float(number)))


@kernel
def trend_length(values: NDArray[Any], places: NDArray[np.int64], order: int) -> float:
    """The mean length of the differences of an order that end at these places."""
    total = 0.0
    for place in places:
        difference, binomial = 0, 1
        for back in range(order + 1):
            difference += binomial * values[place - back]
            binomial = -binomial * (order - back) // (back + 1)
        total += length_of(difference)
    return total / len(places)
