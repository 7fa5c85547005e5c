"""The two-part code: name the best model, then code the data with it."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mixcode import Channel, compiled, exact, kernel, native, start
from mixcode.models.combining.v1.members import Weighed
from mixcode.plugin import Trial, as_symbols, by_class, code_symbols, is_predictor, renewable


class TwoPart(Weighed):
    """Writes the index of the model that gives the shortest message, by the prior, and then the
    data. The first of equals wins. Members may be predictors or codes."""

    @property
    def dtype(self) -> Any:
        return symbol_dtype(self.models, self.support.dtype)

    @property
    def lossy(self) -> bool:
        return any(map(is_lossy, self.models))

    def start(self) -> Any:
        return _Choosing([renewable(model) for model in self.models], self.prior)

    def memory(self, count: int) -> int:
        return 2 * super().memory(count)  # each member, and its state to go back to

    def choice(self, symbols: Any) -> int:
        """The index of the model that the code names for these symbols."""
        running = start(self)
        running.code(compiled(Trial()), as_symbols(symbols))
        return int(running.chosen)


def symbol_dtype(models: list[Any], default: Any) -> Any:
    """A code may need its symbols in one dtype; a predictor takes any that holds them."""
    codes = (model for model in models if hasattr(model, "dtype") and not is_predictor(model))
    return next((model.dtype for model in codes), default)


def is_lossy(model: Any) -> bool:
    return getattr(model, "lossy", False) is True


@kernel
def _code_copy(state: Any, trial: Any, symbols: Any) -> None:
    state.code(trial, symbols.copy())


@by_class
def _try(cls: type) -> Any:
    """A code may write to its symbols, which the next member still needs."""
    return _code_copy if hasattr(cls, "code") else code_symbols


@kernel
def _try_afresh(member: Any, trial: Any, symbols: Any) -> None:
    member.renew()
    _try(member.state, trial, symbols)


@kernel
def _code_afresh(member: Any, channel: Channel, symbols: Any) -> None:
    member.renew()
    code_symbols(member.state, channel, symbols)


@native(boundscheck=False)
class _Choosing:
    def __init__(self, members: list[Any], prior: NDArray[np.float64]) -> None:
        self.members, self.prior = members, prior
        self.trial = compiled(Trial())
        self.chosen = 0

    def code(self, channel: Channel, symbols: Any) -> None:
        best = 0 if channel.reading else self._best(symbols)
        self.chosen = channel.code(self.prior, best, "index")
        _code_afresh(self.members[self.chosen], channel, symbols)

    def _best(self, symbols: Any) -> int:
        """If no model can code the symbols, the one that gets furthest, to fail for real."""
        best, least, furthest = -1, math.inf, -1
        for index, member in enumerate(self.members):
            if self.prior[index] > 0.0:
                bits = self._length(member, symbols) - exact.log2(self.prior[index])
                if bits < least or (bits == least == math.inf and self.trial.position > furthest):
                    best, least, furthest = index, bits, self.trial.position
        return best

    def _length(self, member: Any, symbols: Any) -> float:
        """A model that is at fault wins, so that its error is raised with the right position."""
        self.trial.clear()
        try:
            _try_afresh(member, self.trial, symbols)
        except Exception:  # compiled code cannot tell exceptions apart
            return math.inf if self.trial.ruled_out else -math.inf
        return self.trial.length()
