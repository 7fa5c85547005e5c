"""The array model, version 1, as a code that other models can embed."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from mixcode import Channel
from mixcode.models.arrays.v1.planner import Planner
from mixcode.models.arrays.v1.structure.columns import Stages, code_part
from mixcode.models.arrays.v1.structure.parts import MAX_VALUES, parts, values_in
from mixcode.models.arrays.v1.syntax import LABEL

BYTES_PER_VALUE = 112  # of working memory, at the most


class ArrayCode:
    """Codes an array of any fixed-width dtype in place. Only a writer consults the planner."""

    dtype = None
    plain_planner = Planner()
    stages = Stages()

    def __init__(self, planner: Planner | None = None) -> None:
        self._planner = planner

    @staticmethod
    def memory(count: int) -> int:
        return BYTES_PER_VALUE * min(count, MAX_VALUES)

    def code(self, channel: Channel, symbols: NDArray[Any]) -> None:
        if not symbols.nbytes:
            return
        planner = self.plain_planner if channel.reading or not self._planner else self._planner
        channel.reserve(self.memory(symbols.size * values_in(symbols.dtype)))
        outer = channel.label(LABEL)
        # Masked places hold anything, and so does all that a damaged stream decodes to.
        with np.errstate(all="ignore"):
            for part in parts(np.atleast_1d(symbols.squeeze())):
                code_part(channel, part, planner, self.stages)
        channel.label(outer)
