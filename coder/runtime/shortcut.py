"""One symbol under a bare probability or row of weights, where calling is most of the work."""

from typing import Any

import numpy as np

from mixcode.compiler.calls import entry_for
from mixcode.compiler.marks import kernel
from mixcode.compiler.packing import DTYPES
from mixcode.errors import MixcodeError

_NOT_CODED = -1
_INTEGERS = frozenset({int, bool, *(np.dtype(code).type for code in "bhilqBHILQ")})
_ROW_DTYPES = frozenset(dtype for dtype in DTYPES if dtype.kind != "b")
_LARGEST = 2**31


@kernel
def _code_one(channel: Any, prediction: Any, symbol: int) -> Any:
    return _NOT_CODED if channel.near_end() else channel.code(prediction, symbol)


class Shortcut:
    """For models whose `bare_prediction` attribute is a float or a 1-d array, or else None."""

    def __init__(self, channel: Any) -> None:
        self._channel = channel
        self._entries: dict[Any, Any] = {}

    def code(self, model: Any, symbol: Any) -> Any:
        """The symbol, or a negative number if the general way must be taken. That includes
        every error, which is found before the channel changes."""
        prediction = getattr(model, "bare_prediction", None)
        if type(prediction) is np.ndarray:
            kind: Any = prediction.dtype
            if prediction.ndim != 1 or not prediction.flags.c_contiguous:
                return _NOT_CODED
        elif (kind := type(prediction)) is not float:
            return _NOT_CODED
        if type(symbol) not in _INTEGERS:
            single = type(symbol) in (list, np.ndarray) and getattr(symbol, "ndim", 1) == 1
            if not single or len(symbol) != 1 or type(symbol := symbol[0]) not in _INTEGERS:
                return _NOT_CODED
        entry = self._entries.get(kind) or self._entry(kind, prediction)
        try:
            if entry and 0 <= symbol < _LARGEST:
                return entry(self._channel, prediction, symbol)
        except MixcodeError:
            pass
        return _NOT_CODED

    def _entry(self, kind: Any, prediction: Any) -> Any:
        if kind is not float and kind not in _ROW_DTYPES:
            return None
        self._entries[kind] = entry_for(_code_one, self._channel, prediction, 0)
        return self._entries[kind]
