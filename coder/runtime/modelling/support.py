"""Which symbols a model takes."""

from typing import Any, NamedTuple

import numpy as np

from mixcode.compiler.objects.proxies import class_of
from mixcode.runtime.modelling.kinds import Forking, has_code, predicts
from mixcode.runtime.modelling.states import as_prediction, working_copy


class Support(NamedTuple):
    """The symbols 0 to `alphabet - 1`, or all multiples of `accuracy`, or neither if unknown."""

    alphabet: int | None = None
    accuracy: float | None = None

    @property
    def dtype(self) -> np.dtype:
        return np.dtype(np.float64 if isinstance(self.accuracy, float) else np.int64)

    def __str__(self) -> str:
        if self.alphabet is not None:
            return f"an alphabet of {self.alphabet}"
        return "no fixed alphabet" if self.accuracy is None else f"accuracy {self.accuracy}"


def declared_support(model: Any) -> Support | None:
    """From the model's own attributes, where they are numbers. A user's predictor may mean
    something else by `accuracy`, and its predictions show its grid anyway."""
    model = model.origin() if isinstance(model, Forking) else model
    size, accuracy = getattr(model, "alphabet", None), getattr(model, "accuracy", None)
    if isinstance(size, int | np.integer):
        return Support(int(size))
    trusted = isinstance(model, Forking) or has_code(model) or not predicts(model)
    if trusted and isinstance(accuracy, int | float | np.integer | np.floating):
        return Support(None, np.asarray(accuracy).item())
    return None


def support(model: Any) -> Support:
    """What the model declares, or else what its first prediction shows."""
    if declared := declared_support(model):
        return declared
    state = working_copy(model.origin() if isinstance(model, Forking) else model)
    if not predicts(state):
        return declared_support(state) or Support()
    prediction = as_prediction(state.predict())
    while not isinstance(prediction, float | np.ndarray):
        if hasattr(class_of(prediction), "transmit"):
            return declared_support(prediction) or Support()
        prediction = as_prediction(prediction.predict())
    return Support(2 if isinstance(prediction, float) else len(prediction))


def alphabet(model: Any) -> int | None:
    """The number of symbols that a model tells apart, or None if unbounded or unknown."""
    return support(model).alphabet
