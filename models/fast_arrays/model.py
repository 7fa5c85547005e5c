"""`FastArrayModel`: any fixed-width array, by a two-part code."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from mixcode import Channel
from mixcode.models.arrays.model import ArrayModel
from mixcode.models.fast_arrays.v1.code import code_array, memory


class FastArrayModel(ArrayModel):
    """Level 0. It sends an array's structure, taps and tables, and then the values by those.

    It takes the arguments of `ArrayModel`, and rounds to the same values.
    """

    version = 1

    def memory(self, count: int) -> int:
        return memory(count)

    def _read(self, channel: Channel, symbols: NDArray[Any]) -> None:
        code_array(channel, symbols, None)

    def _write(self, channel: Channel, symbols: NDArray[Any]) -> None:
        from mixcode.models.fast_arrays.planning.planner import SamplePlanner

        with np.errstate(all="ignore"):
            code_array(channel, symbols, SamplePlanner(self._tolerance.for_array(symbols.dtype)))
