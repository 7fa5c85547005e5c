"""The model that `compress_array` takes for bfloat16 and the float8 types of `ml_dtypes`."""

from typing import Any

from mixcode import ArgumentTypeError, Channel
from mixcode.models.arrays.model import ArrayModel
from mixcode.models.tensors.v1 import Values, narrowed, read_values, widened


class TensorModel(ArrayModel):
    version = 1

    def __init__(self, level: int | None = None, **bounds: Any) -> None:
        super().__init__(**bounds)
        self._level = 0 if level == 0 else 6

    def _read(self, channel: Channel, symbols: Values) -> None:
        read_values(channel, wide := widened(symbols[None]), channel.count(0))
        symbols[None] = narrowed(wide, symbols.dtype)

    def _write(self, channel: Channel, symbols: Values) -> None:
        from mixcode.models.tensors.planning import Trials, round_narrow

        if not symbols.dtype.name.startswith(("bfloat16", "float8_")):
            raise ArgumentTypeError(f"the model takes bfloat16 or float8, not {symbols.dtype}")
        round_narrow(symbols, self._tolerance)
        Trials(self._level).write(channel, widened(symbols[None]))
