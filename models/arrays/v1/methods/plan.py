"""The methods for a plane of keys, and what a writer says of the one that it chose."""

from dataclasses import dataclass, field
from enum import IntEnum

import numpy as np

from mixcode.models.arrays.v1.methods.neighbourhood import Neighbourhood
from mixcode.models.arrays.v1.methods.numeric import NumericSettings
from mixcode.models.arrays.v1.types import Keys


class Method(IntEnum):
    VALUES = 0  # the numeric engine, on the keys themselves
    RANKS = 1  # the numeric engine, on places in a table of the distinct keys
    LABELS = 2  # the symbolic engine, on those places
    COUNTED = 3  # the same without contexts
    BINNED = 4  # a histogram
    LOOKBACK = 5  # distances to earlier keys, and the new keys


def no_keys() -> Keys:
    return np.zeros(0, np.int64)


@dataclass(frozen=True)
class MethodPlan:
    """Each method looks only at its own fields."""

    method: int = Method.VALUES
    neighbourhood: Neighbourhood = field(default_factory=Neighbourhood)
    numeric: NumericSettings | None = None
    table: Keys = field(default_factory=no_keys)  # the distinct keys, in order
    ranks: Keys | None = None  # each key's place in the table
    weights: Keys = field(default_factory=no_keys)  # of labels, as powers of 4
    edges: Keys = field(default_factory=no_keys)  # of bins
    distances: Keys = field(default_factory=no_keys)  # of a lookback
