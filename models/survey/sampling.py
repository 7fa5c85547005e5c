"""Where a sample is taken."""

import functools

import numpy as np

from mixcode.models.arrays.v1.domain import Domain
from mixcode.models.arrays.v1.types import Keys

SAMPLE = 1024
_GOLDEN = 0.6180339887498949


def sample_places(domain: Domain, count: int, first: int = 0) -> Keys:
    """Up to `count` present places from `first` on, evenly spread but with no period."""
    places = domain.places
    places = None if places is None else places[np.searchsorted(places, first) :]
    total = domain.size - first if places is None else len(places)
    picks = np.arange(min(count, total))
    if total > count:
        picks = ((picks + np.modf(picks * _GOLDEN)[0]) * (total / count)).astype(np.int64)
    return first + picks if places is None else places[picks]


@functools.lru_cache(maxsize=256)
def places_in(count: int, most: int = SAMPLE, first: int = 0) -> Keys:
    """Of a plain list. Shared between calls, so never written to."""
    return sample_places(Domain((count,)), most, first)
