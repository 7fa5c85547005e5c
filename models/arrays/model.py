"""`ArrayModel`: any fixed-width array, bit for bit or within an error bound."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from mixcode import Channel
from mixcode.container.pipeline.limits import DEFAULT_MEMORY_LIMIT
from mixcode.errors import ArgumentTypeError, LimitError
from mixcode.fenv import default_fenv
from mixcode.models.arrays.fields import LABEL
from mixcode.models.arrays.lossy import Tolerance
from mixcode.models.arrays.parts import MOST_VALUES, parts, values_in
from mixcode.models.arrays.tables import code_array

BYTES_PER_VALUE = 112  # of working memory, at the most
LARGEST_ELEMENT = DEFAULT_MEMORY_LIMIT // 4  # a block is never less, and a reader holds it thrice


class ArrayModel:
    """Finds an array's structure, sends it, and predicts each value from its neighbours.

    With `max_error`, every number comes back within that distance of what it was. NaN,
    infinities, sentinels and the values in `exact` come back unchanged. `...` in `exact` adds
    integers and whatever may be a fill value. The decoder needs neither argument.
    """

    dtype = None
    block_size = 4 * MOST_VALUES  # one part of float32

    @default_fenv
    def __init__(self, max_error: float | None = None, exact: Any = ()) -> None:
        self._tolerance = Tolerance.of(max_error, exact)
        self.lossy = self._tolerance.error > 0

    def settings(self) -> dict[str, Any]:
        return {}

    def memory(self, count: int) -> int:
        return BYTES_PER_VALUE * min(count, MOST_VALUES)

    def code(self, channel: Channel, symbols: NDArray[Any]) -> None:
        if symbols.dtype.hasobject:
            raise ArgumentTypeError(f"dtype {symbols.dtype} holds objects, not fixed-width values")
        if not symbols.nbytes:
            return
        if symbols.itemsize > LARGEST_ELEMENT and not channel.reading:
            raise LimitError(
                f"an element may have {LARGEST_ELEMENT:,} bytes, not {symbols.itemsize:,}"
            )
        channel.reserve(self.memory(symbols.size * values_in(symbols.dtype)))
        outer = channel.label(LABEL)
        # Holes hold anything, and so does all that a damaged stream decodes to.
        with np.errstate(all="ignore"):
            for part in parts(np.atleast_1d(symbols.squeeze())):
                code_array(channel, part, self._tolerance)
        channel.label(outer)
