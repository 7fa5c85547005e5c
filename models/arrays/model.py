"""`ArrayModel`: any fixed-width array, bit for bit or within an error bound."""

from typing import Any

from numpy.typing import NDArray

from mixcode import ArgumentTypeError, Channel, LimitError
from mixcode.models.arrays.tolerance import Tolerance
from mixcode.models.arrays.v1.code import ArrayCode
from mixcode.models.arrays.v1.structure.parts import MOST_VALUES
from mixcode.plugin import DEFAULT_MEMORY_LIMIT, default_fenv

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
        return ArrayCode.memory(count)

    def code(self, channel: Channel, symbols: NDArray[Any]) -> None:
        if symbols.dtype.hasobject:
            raise ArgumentTypeError(f"dtype {symbols.dtype} holds objects, not fixed-width values")
        if channel.reading:
            ArrayCode().code(channel, symbols)
            return
        if symbols.size and symbols.itemsize > LARGEST_ELEMENT:
            raise LimitError(
                f"an element may have {LARGEST_ELEMENT:,} bytes, not {symbols.itemsize:,}"
            )
        # Imported only now, so that a reader never loads it.
        from mixcode.models.arrays.planning.planner import SurveyPlanner

        ArrayCode(SurveyPlanner(self._tolerance)).code(channel, symbols)
