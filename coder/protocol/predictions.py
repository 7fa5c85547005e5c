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


def _choose(cls: type, method: str, for_number: Any, for_object: Any, for_stand_in: Any) -> Any:
    if cls in (float, int):
        return for_number
    if hasattr(cls, method):
        return for_object
    if cls in (np.ndarray, Sequence) or hasattr(cls, "predict"):
        return for_stand_in
    raise PredictionError(
        f"a prediction must be a probability, weights or a distribution, not {cls.__name__}"
    )


@kernel
def _row(weights: Any) -> Weights:
    return Weights(contiguous(weights))


@kernel
def next_prediction(predictor: Any) -> Any:
    return predictor.predict()


@by_class
def _meant_by(cls: type) -> Any:
    """What weights or a predictor stand for."""
    return next_prediction if hasattr(cls, "predict") else _row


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
def _transmit_own(prediction: Any, channel: Channel, value: Any) -> Any:
    return prediction.transmit(channel, value)


@kernel
def _transmit_meant(stand_in: Any, channel: Channel, value: Any) -> Any:
    return transmit(_meant_by(stand_in), channel, value)


@by_class
def transmit(cls: type) -> Any:
    """`transmit(prediction, channel, value)` codes one value and returns it."""
    return _choose(cls, "transmit", _transmit_bit, _transmit_own, _transmit_meant)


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
def _surprisal_own(prediction: Any, value: Any) -> Any:
    return prediction.surprisal(value)


@kernel
def _surprisal_meant(stand_in: Any, value: Any) -> Any:
    return surprisal(_meant_by(stand_in), value)


@by_class
def surprisal(cls: type) -> Any:
    """`surprisal(prediction, value)` is −log2 of the value's exact probability, however small."""
    return _choose(cls, "surprisal", _surprisal_bit, _surprisal_own, _surprisal_meant)


@kernel
def _spread_bit(probability: float, probabilities: NDArray[np.float64]) -> None:
    if len(probabilities) != 2:
        raise PredictionError("a member of a mixture changed the size of its alphabet")
    probabilities[0], probabilities[1] = 1.0 - probability, _valid(probability)


@kernel
def _spread_own(prediction: Any, probabilities: NDArray[np.float64]) -> None:
    prediction.spread(probabilities)


@kernel
def _spread_meant(stand_in: Any, probabilities: NDArray[np.float64]) -> None:
    spread(_meant_by(stand_in), probabilities)


@by_class
def spread(cls: type) -> Any:
    """`spread(prediction, probabilities)` writes each symbol's probability; a possible symbol's
    is at least `FLOOR`."""
    return _choose(cls, "spread", _spread_bit, _spread_own, _spread_meant)


@kernel
def _chance_bit(probability: float, pair: NDArray[np.float64]) -> float:
    return _valid(probability)


@kernel
def _chance_spread(prediction: Any, pair: NDArray[np.float64]) -> float:
    spread(prediction, pair)
    return min(float(pair[1]), NEARLY_ONE) if pair[0] > 0.0 else 1.0


@kernel
def _chance_meant(stand_in: Any, pair: NDArray[np.float64]) -> Any:
    return chance_of_one(_meant_by(stand_in), pair)


@by_class
def chance_of_one(cls: type) -> Any:
    """`chance_of_one(prediction, pair)` is 0 or 1 only if the prediction is certain. `pair` is
    room for two floats."""
    return _choose(cls, "spread", _chance_bit, _chance_spread, _chance_meant)
