"""A model's state in the form that kernels take, compiled or plain, and which symbols it takes."""

from typing import Any, NamedTuple

import numpy as np

from mixcode.compiler.calls import as_argument
from mixcode.compiler.marks import native, restore
from mixcode.compiler.objects.packing import DTYPES
from mixcode.compiler.objects.proxies import Compiled, class_of, compiled
from mixcode.errors import ModelError, PredictionError
from mixcode.fenv import default_fenv
from mixcode.runtime.modelling.copying import copy_of, fresh
from mixcode.runtime.modelling.kinds import Forking, has_code, predicts, require_model


@default_fenv
def working_copy(model: Any) -> Any:
    """A fresh state of the model that kernels can be given. The model itself is not changed."""
    require_model(model)
    state = fresh(model)
    if not (predicts(state) or has_code(state)):
        raise ModelError(f"{type(model).__name__}.start must return a model, not {state!r}")
    if isinstance(state, Compiled | PlainPredictor) or has_code(state):
        return state
    return (_ExactPlainPredictor if hasattr(state, "surprisal") else PlainPredictor)(state)


class PlainPredictor:
    """A predictor that runs as Python. It is asked once for each symbol."""

    def __init__(self, model: Any) -> None:
        self.model = model
        self.prediction: Any = None

    def predict(self) -> Any:
        if self.prediction is None:
            self.prediction = as_prediction(self.model.predict())
        return self.prediction

    def update(self, symbol: Any) -> None:
        self.predict()
        self.prediction = None
        self.model.update(symbol)


class _ExactPlainPredictor(PlainPredictor):
    def surprisal(self, symbol: Any) -> Any:
        self.predict()
        return self.model.surprisal(symbol)


def as_prediction(value: Any) -> Any:
    """What `predict` returned, in a form that kernels take."""
    if isinstance(value, float):
        return value
    prediction = None if isinstance(value, str) else as_argument(value)
    if isinstance(prediction, float | int | np.number | np.bool_):
        return float(prediction)
    if isinstance(prediction, np.ndarray) and prediction.ndim == 1 and prediction.dtype in DTYPES:
        return prediction if prediction.dtype.kind == "f" else prediction.astype(np.float64)
    if hasattr(prediction, "transmit") or predicts(prediction):
        return prediction
    what = f"an array of shape {value.shape}" if isinstance(value, np.ndarray) else repr(value)
    raise PredictionError(f"expected a probability, one row of weights or a distribution: {what}")


@native(boundscheck=False)
class _Saved:
    def __init__(self, state: Any, saved: Any) -> None:
        self.state, self.saved = state, saved

    def renew(self) -> None:
        restore(self.state, self.saved)


class _Restarted(_Saved):
    def renew(self) -> None:
        self.state = working_copy(self.saved)


def renewable(model: Any) -> Any:
    """An object with a working copy of the model as `state`, which `renew()` starts afresh."""
    state = working_copy(model)
    if isinstance(state, Compiled):
        return compiled(_Saved(state, copy_of(state)))
    return _Restarted(state, model)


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
