"""A model that forgets everything at fixed intervals."""

from typing import Any

import numpy as np

from mixcode import ArgumentError, Channel, native, plugin
from mixcode.models.combining.v1.members import memory_of
from mixcode.models.combining.v1.two_part import is_lossy, symbol_dtype
from mixcode.models.universal.v1.arguments import Shown
from mixcode.plugin import PredictorBlueprint, code_symbols, renewable, surprisal

_LONGEST = 2**62


class Restart(Shown, PredictorBlueprint):
    """Starts `model` afresh after every `every` symbols. It is a predictor if the model is."""

    def __init__(self, model: Any, every: int) -> None:
        if not isinstance(every, int | np.integer) or not 1 <= every <= _LONGEST:
            raise ArgumentError(f"every must be a whole number from 1 to 2**62, not {every!r}")
        self.model, self.every = model, int(every)
        self.is_predictor, found = plugin.is_predictor(model), plugin.support(model)
        self.alphabet, self.accuracy = found
        self.dtype, self.lossy = symbol_dtype([model], found.dtype), is_lossy(model)

    def start(self) -> Any:
        return (_Predicting if self.is_predictor else _Coding)(renewable(self.model), self.every)

    def arguments(self) -> dict[str, Any]:
        return {"model": self.model, "every": self.every}

    def memory(self, count: int) -> int:
        return 2 * memory_of(self.model, min(count, self.every))


@native(boundscheck=False)
class _Predicting:
    def __init__(self, member: Any, every: int) -> None:
        self.member, self.every, self.left = member, every, every

    def predict(self) -> Any:
        return self.member.state.predict()

    def surprisal(self, symbol: Any) -> Any:
        return surprisal(self.member.state, symbol)

    def update(self, symbol: Any) -> None:
        self.left -= 1
        if self.left:
            self.member.state.update(symbol)
        else:
            self.member.renew()
            self.left = self.every


@native(boundscheck=False)
class _Coding:
    def __init__(self, member: Any, every: int) -> None:
        self.member, self.every = member, every

    def code(self, channel: Channel, symbols: Any) -> None:
        for first in range(0, len(symbols), self.every):
            self.member.renew()
            code_symbols(self.member.state, channel, symbols[first : first + self.every])
