"""What can be done with a prediction, whatever its form.

A prediction is the probability of a 1, an array of weights, or an object with the methods
`transmit(channel, value)` and `surprisal(value)`; one over a finite alphabet also has `spread`.
A predictor stands for its next prediction.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mixcode import exact, lanes
from mixcode.compiler.marks import by_class, kernel
from mixcode.errors import PredictionError
from mixcode.protocol.interfaces import Channel
from mixcode.protocol.rows import FLOOR, Weights
from mixcode.protocol.shares import up_to

NEARLY_ONE = 1.0 - 2.0**-53


def _choose(cls: type, method: str, *kernels: Any) -> Any:
    for_number, for_array, for_object, for_predictor = kernels
    if cls in (float, int):
        return for_number
    if cls in (np.ndarray, Sequence):
        return for_array
    if hasattr(cls, method):
        return for_object
    if hasattr(cls, "predict"):
        return for_predictor
    raise PredictionError(
        f"a prediction must be a probability, weights or a distribution, not {cls.__name__}"
    )


@kernel
def _row(weights: Any) -> Weights:
    return Weights(contiguous(weights))


@kernel
def unchanged(value: Any) -> Any:
    return value


@kernel
def _gathered(numbers: Any) -> Any:
    row = np.empty(len(numbers))
    for index in range(len(numbers)):
        row[index] = numbers[index]
    return row


@by_class
def contiguous(cls: type) -> Any:
    """`contiguous(numbers)` is an array for a tuple, a list or a strided array."""
    return unchanged if cls is np.ndarray else _gathered


@kernel
def _transmit_bit(probability: float, channel: Channel, bit: Any) -> Any:
    return channel.bit(probability, bit)


@kernel
def _transmit_weights(weights: Any, channel: Channel, symbol: Any) -> int:
    return _row(weights).transmit(channel, symbol)


@kernel
def _transmit_own(prediction: Any, channel: Channel, value: Any) -> Any:
    return prediction.transmit(channel, value)


@kernel
def _transmit_next(predictor: Any, channel: Channel, value: Any) -> Any:
    return transmit(predictor.predict(), channel, value)


@by_class
def transmit(cls: type) -> Any:
    """`transmit(prediction, channel, value)` codes one value and returns it."""
    return _choose(cls, "transmit", _transmit_bit, _transmit_weights, _transmit_own, _transmit_next)


@kernel
def _valid(probability: float) -> float:
    """The probability, raised to `FLOOR` unless it is 0."""
    if not lanes.rarely(not FLOOR <= probability <= 1.0):
        return float(probability)
    if not 0.0 <= probability <= 1.0:
        raise PredictionError("a probability must lie between 0 and 1")
    return FLOOR if probability > 0.0 else 0.0


@kernel
def _surprisal_bit(probability: float, bit: Any) -> float:
    _valid(probability)
    return -exact.log2(float(probability) if up_to(bit, 1) else 1.0 - probability)


@kernel
def _surprisal_weights(weights: Any, symbol: Any) -> float:
    return _row(weights).surprisal(symbol)


@kernel
def _surprisal_own(prediction: Any, value: Any) -> Any:
    return prediction.surprisal(value)


@kernel
def _surprisal_next(predictor: Any, value: Any) -> Any:
    return surprisal(predictor.predict(), value)


@by_class
def surprisal(cls: type) -> Any:
    """`surprisal(prediction, value)` is −log2 of the value's exact probability, however small."""
    kernels = _surprisal_bit, _surprisal_weights, _surprisal_own, _surprisal_next
    return _choose(cls, "surprisal", *kernels)


@kernel
def _spread_bit(probability: float, probabilities: NDArray[np.float64]) -> None:
    if len(probabilities) != 2:
        raise PredictionError("a member of a mixture changed the size of its alphabet")
    probabilities[0], probabilities[1] = 1.0 - probability, _valid(probability)


@kernel
def _spread_weights(weights: Any, probabilities: NDArray[np.float64]) -> None:
    _row(weights).spread(probabilities)


@kernel
def _spread_own(prediction: Any, probabilities: NDArray[np.float64]) -> None:
    prediction.spread(probabilities)


@kernel
def _spread_next(predictor: Any, probabilities: NDArray[np.float64]) -> None:
    spread(predictor.predict(), probabilities)


@by_class
def spread(cls: type) -> Any:
    """`spread(prediction, probabilities)` writes each symbol's probability; a possible symbol's
    is at least `FLOOR`."""
    return _choose(cls, "spread", _spread_bit, _spread_weights, _spread_own, _spread_next)


@kernel
def _chance_bit(probability: float, pair: NDArray[np.float64]) -> float:
    return _valid(probability)


@kernel
def _chance_spread(prediction: Any, pair: NDArray[np.float64]) -> float:
    spread(prediction, pair)
    return min(float(pair[1]), NEARLY_ONE) if pair[0] > 0.0 else 1.0


@kernel
def _chance_next(predictor: Any, pair: NDArray[np.float64]) -> Any:
    return chance_of_one(predictor.predict(), pair)


@by_class
def chance_of_one(cls: type) -> Any:
    """`chance_of_one(prediction, pair)` is 0 or 1 only if the prediction is certain. `pair` is
    room for two floats."""
    return _choose(cls, "spread", _chance_bit, _chance_spread, _chance_spread, _chance_next)
