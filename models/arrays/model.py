"""`ArrayModel`: any fixed-width array, bit for bit or within an error bound."""

import copy
from typing import Any, Self

from numpy.typing import NDArray

from mixcode import ArgumentError, ArgumentTypeError, Channel, LimitError
from mixcode.models.arrays.tolerance import Tolerance
from mixcode.models.arrays.v1.code import ArrayCode
from mixcode.models.arrays.v1.structure.parts import MAX_VALUES
from mixcode.plugin import DEFAULT_MEMORY_LIMIT, default_fenv

LARGEST_ELEMENT = DEFAULT_MEMORY_LIMIT // 4  # a block is never less, and a reader holds it thrice


class ArrayModel:
    """Finds an array's structure, sends it, and predicts each value from its neighbours.

    With `max_error`, every number comes back within that distance of what it was; with
    `relative_error`, within that share of its size; with both, within the looser. NaN,
    infinities, sentinels, the values in `exact` and the integers of records that have floats come
    back unchanged. `...` in `exact` adds all integers and whatever may be a fill value. The decoder
    needs none of the arguments.
    """

    version = _format = 2  # a subclass has a version of its own
    also_reads = (1,)
    dtype = None
    block_size = 4 * MAX_VALUES  # one part of float32
    _level = 6
    _old: NDArray[Any] | None = None

    @default_fenv
    def __init__(
        self,
        max_error: float | None = None,
        exact: Any = (),
        *,
        relative_error: float | None = None,
    ) -> None:
        self._tolerance = Tolerance.of(max_error, exact, relative_error)
        self.lossy = self._tolerance.lossy

    def settings(self) -> dict[str, Any]:
        return {}

    def given(self, reference: NDArray[Any]) -> Self:
        """For an array of the same shape and dtype, each of whose values it predicts."""
        model = copy.copy(self)
        model._old = reference
        return model

    def memory(self, count: int) -> int:
        return ArrayCode.memory(count)

    def code(self, channel: Channel, symbols: NDArray[Any]) -> None:
        if symbols.dtype.hasobject:
            raise ArgumentTypeError(f"dtype {symbols.dtype} holds objects, not fixed-width values")
        if not channel.reading and symbols.size and symbols.itemsize > LARGEST_ELEMENT:
            sizes = f"{LARGEST_ELEMENT:,} bytes, not {symbols.itemsize:,}"
            raise LimitError(f"an element may have {sizes}")
        if self._old is None or not self._code_given(channel, symbols, self._old):
            (self._read if channel.reading else self._write)(channel, symbols)

    def _code_given(self, channel: Channel, new: NDArray[Any], old: NDArray[Any]) -> bool:
        """False if the reference is of no use."""
        if (new.shape, new.dtype) != (old.shape, old.dtype):
            raise ArgumentError(f"the reference must be {new.dtype} of shape {new.shape} too")
        if new.nbytes and not channel.reading:
            from mixcode.models.differences.planning import write_given

            return write_given(channel, new, old, self._tolerance, self._level, self._write)
        if used := bool(new.nbytes and channel.low_bits(0, 1)):
            from mixcode.models.differences.v1 import Differences

            Differences(channel).code(new, old, [])
        return used

    def _read(self, channel: Channel, symbols: NDArray[Any]) -> None:
        ArrayCode(None, self._format).code(channel, symbols)

    def _write(self, channel: Channel, symbols: NDArray[Any]) -> None:
        # Imported only now, so that a reader never loads it.
        from mixcode.models.arrays.planning.planner import SurveyPlanner

        planner = SurveyPlanner(self._tolerance.for_array(symbols.dtype))
        ArrayCode(planner, self._format).code(channel, symbols)


class ArrayModelV1(ArrayModel):
    """Reads the files of version 1."""

    version = _format = 1

    def __init__(self, max_error: float | None = None, exact: Any = ()) -> None:
        super().__init__(max_error, exact)
