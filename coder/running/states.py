"""The fresh working copy of a model, compiled where it can be."""

import copy
from typing import Any

import numpy as np

from mixcode import lanes
from mixcode.compiler.calls import as_argument
from mixcode.compiler.marks import NATIVE, native
from mixcode.compiler.packing import DTYPES, fields_of
from mixcode.compiler.proxies import Compiled, class_of, compiled, unpacked
from mixcode.compiler.state import restore
from mixcode.errors import ModelError, PredictionError


class Forking:
    """A model whose `fork` makes its working copy: the base of `Blueprint` and `Running`."""

    def fork(self) -> Any:
        raise NotImplementedError

    def origin(self) -> Any:
        """The model as its author made it."""
        return self


def predicts(state: Any) -> bool:
    cls = class_of(state)
    return hasattr(cls, "predict") and hasattr(cls, "update")


def has_code(state: Any) -> bool:
    return callable(getattr(class_of(state), "code", None))


def _starts(model: Any) -> bool:
    return callable(getattr(type(model), "start", None))


def is_model(model: Any) -> bool:
    return predicts(model) or has_code(model) or _starts(model)


def require_model(model: Any) -> None:
    if isinstance(model, type):
        raise ModelError(f"{model.__name__} is a class; pass an instance, as in {model.__name__}()")
    if not is_model(model):
        raise ModelError(
            f"a {type(model).__name__} is not a model: it needs `predict` and `update`, or `code`"
        )


def working_copy(model: Any) -> Any:
    """A fresh state of the model that kernels can be given. The model itself is not changed."""
    require_model(model)
    state = _fresh(model)
    if not (predicts(state) or has_code(state)):
        raise ModelError(f"{type(model).__name__}.start must return a model, not {state!r}")
    if isinstance(state, Compiled | PlainPredictor) or has_code(state):
        return state
    return (_ExactPlainPredictor if hasattr(state, "surprisal") else PlainPredictor)(state)


def _fresh(model: Any) -> Any:
    if isinstance(model, Forking):
        return model.fork()
    if _starts(model):
        state = model.start()
        if state is model:
            raise ModelError(f"{type(model).__name__}.start must return a new object, not itself")
        return state.fork() if isinstance(state, Forking) else compiled(state)
    return copy_of(model)


def copy_of(state: Any) -> Any:
    """A deep copy in which members are started, and read-only arrays are shared."""
    if isinstance(state, Compiled):
        state = unpacked(state)
    replacements: dict[int, Any] = {}
    _start_members(state, replacements, {id(state)})
    try:
        return compiled(copy.deepcopy(state, replacements))
    except (TypeError, copy.Error) as error:
        raise ModelError(
            f"{type(state).__name__} cannot be copied ({error}); give it a `start` method that "
            "returns a fresh predictor"
        ) from error


def _is_member(value: Any) -> bool:
    return type(value) in NATIVE or (is_model(value) and not _starts(value)) or _is_blueprint(value)


def _is_blueprint(value: Any) -> bool:
    # Much else has a `start`, such as a thread or a timer.
    return _starts(value) and (isinstance(value, Forking) or predicts(value) or has_code(value))


def _start_members(owner: Any, replacements: dict[int, Any], seen: set[int]) -> None:
    for field in fields_of(owner).values():
        if type(field) is np.ndarray and field.dtype in DTYPES:
            replacements[id(field)] = _copy_array(field)
        elif type(field) in (list, tuple) and field and all(map(_is_member, field)):
            replacements[id(field)] = type(field)(map(_fresh, field))
        elif type(field) in NATIVE or _is_blueprint(field):
            replacements[id(field)] = _fresh(field)
        elif not isinstance(field, Compiled) and _is_member(field) and id(field) not in seen:
            _start_members(field, replacements, seen | {id(field)})


def _copy_array(array: Any) -> Any:
    if not array.flags.writeable and array.flags.c_contiguous:
        return array
    return lanes.aligned_copy(array)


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
