"""`FastArrayModel`: any fixed-width array, by a two-part code."""

import numpy as np

from mixcode import ArgumentTypeError, Channel
from mixcode.models.arrays.model import ArrayModel
from mixcode.models.arrays.v1.structure.members import all_members
from mixcode.models.fast_arrays.v1.code import code_array, memory


class FastArrayModel(ArrayModel):
    """Level 0. It sends an array's structure, taps and tables, and then the values by those.

    It takes the arguments of `ArrayModel`, and rounds on the same grid.
    """

    version = 2
    also_reads = (1,)
    _level = 0
    _haste = 0.22, 0.4  # the share of the size to give for a quicker read: exact, and lossy

    def memory(self, count: int) -> int:
        return memory(count)

    def _read(self, channel: Channel, symbols: np.ndarray) -> None:
        code_array(channel, symbols, None)

    def _write(self, channel: Channel, symbols: np.ndarray) -> None:
        from mixcode.models.fast_arrays.planning.planner import SamplePlanner

        if any(dtype.base.str == "<f1" for _, dtype in all_members(symbols.dtype)):
            raise ArgumentTypeError("the model takes no float8: use compress_array(..., level=0)")
        tolerance = self._tolerance.for_array(symbols.dtype)
        with np.errstate(all="ignore"):
            code_array(channel, symbols, SamplePlanner(tolerance, self._haste[tolerance.lossy]))


class FastArrayModelV1(FastArrayModel):
    version, _haste = 1, (0.0, 0.0)
