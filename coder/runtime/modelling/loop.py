"""The one loop that makes a code of a predictor."""

from dataclasses import dataclass
from typing import Any

from mixcode.compiler.marks import by_class, kernel, native
from mixcode.protocol.interfaces import Channel
from mixcode.protocol.predictions import next_prediction, transmit


@native(boundscheck=False)
@dataclass
class _Refined:
    """A prediction, with the predictor that knows its probabilities more exactly."""

    prediction: Any
    predictor: Any

    def transmit(self, channel: Channel, value: Any) -> Any:
        return transmit(self.prediction, channel, value)

    def surprisal(self, value: Any) -> Any:
        return self.predictor.surprisal(value)


@kernel
def _refined_prediction(predictor: Any) -> Any:
    return _Refined(predictor.predict(), predictor)


@by_class
def _forecast(cls: type) -> Any:
    return _refined_prediction if hasattr(cls, "surprisal") else next_prediction


@kernel
def _code_each(predictor: Any, channel: Channel, symbols: Any) -> None:
    reading, code = channel.reading, channel.code
    for index in range(len(symbols)):
        symbol = code(_forecast(predictor), symbols[index])
        if reading:
            symbols[index] = symbol
        predictor.update(symbol)


@kernel
def _code_all(model: Any, channel: Channel, symbols: Any) -> None:
    model.code(channel, symbols)


@by_class
def code_symbols(cls: type) -> Any:
    """`code_symbols(state, channel, symbols)` codes a sequence with a predictor or a code."""
    return _code_all if callable(getattr(cls, "code", None)) else _code_each
