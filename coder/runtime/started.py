"""Models that keep their state between calls, and the base of models that build theirs."""

import copy
from typing import Any, cast

from mixcode.compiler.objects.proxies import class_of, compiled
from mixcode.entropy.meters import Trial
from mixcode.errors import ModelError, SymbolError
from mixcode.fenv import default_fenv
from mixcode.protocol.interfaces import Channel, DrivenChannel
from mixcode.runtime.driver import Driver
from mixcode.runtime.inputs.symbols import Array, as_symbols
from mixcode.runtime.modelling.copying import copy_of
from mixcode.runtime.modelling.kinds import Forking, has_code, is_built_in, predicts, require_model
from mixcode.runtime.modelling.states import PlainPredictor, working_copy


@default_fenv
def _code(model: Any, channel: Channel, symbols: Any, label: str = "") -> Array:
    """Write an array to a channel, or read into it. Only a started model carries on."""
    driven = cast(DrivenChannel, channel)
    outer = driven.part
    channel.label(label or outer)
    coded = drive(driver_for(model), driven, as_symbols(symbols))
    channel.label(outer)
    return coded


class Running(Forking):
    """A model at work: each call that is given it carries on where the last one stopped.

    Its state's fields and methods can be reached through it. As a member of another model, it is
    copied. A built-in code cannot carry on, so it serves for one call.
    """

    code = _code

    def __init__(self, model: Any) -> None:
        self._model: Any = model._model if isinstance(model, Running) else model
        self._state = working_copy(model)
        self._refusal = ""  # why it cannot carry on
        self._trial: Any = None

    def fork(self) -> Any:
        return copy_of(self._usable_state())

    def duplicate(self) -> "Running":
        return Running(self)

    def origin(self) -> Any:
        return self._model

    @default_fenv
    def predict(self) -> Any:
        return self._predictor().predict()

    @default_fenv
    def update(self, symbol: Any) -> None:
        """Learn from a symbol, which is checked against the prediction first."""
        state = self._predictor()
        self._trial = self._trial or compiled(Trial())
        try:
            symbol = self._trial.code(state.predict(), symbol)
        except SymbolError as error:
            if "probability zero" not in str(error):
                raise SymbolError(f"symbol {symbol!r} {error}") from None
        state.update(symbol)

    def _predictor(self) -> Any:
        if not predicts(self._state):
            raise ModelError(f"{type(self._model).__name__} is a code, and makes no predictions")
        return self._usable_state()

    def _usable_state(self) -> Any:
        if self._refusal:
            raise ModelError(self._refusal)
        return self._state

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name in ("settings", "pieces", "for_kernel", "direct"):
            raise AttributeError(name)
        if name in ("alphabet", "accuracy", "dtype", "lossy") and hasattr(self._model, name):
            return getattr(self._model, name)
        return getattr(self._exposed(), name)

    def __setattr__(self, name: str, value: Any) -> None:
        if name.startswith("_"):
            super().__setattr__(name, value)
        else:
            setattr(self._exposed(), name, value)

    def _exposed(self) -> Any:
        """The state, for a caller who may change what it would predict."""
        if not isinstance(self._state, PlainPredictor):
            return self._state
        self._state.prediction = None
        return self._state.model

    def __repr__(self) -> str:
        return f"<started {type(self._model).__name__}>"


class Blueprint(Forking):
    """The base of a model that only holds its arguments, and builds its state in `start`."""

    is_predictor = False
    code = _code
    _running: Running | None = None  # once it has been updated directly

    def start(self) -> Any:
        raise NotImplementedError

    def arguments(self) -> dict[str, Any] | None:
        """The keywords that make an equal model, or None if it carries side data."""
        raise NotImplementedError

    def settings(self) -> dict[str, Any] | None:
        return self.arguments() if self._running is None else None

    def fork(self) -> Any:
        return compiled(self.start()) if self._running is None else self._running.fork()

    def duplicate(self) -> "Blueprint":
        duplicate = copy.copy(self)
        duplicate._running = self._running and self._running.duplicate()
        return duplicate


class PredictorBlueprint(Blueprint):
    """A blueprint that can also be asked and updated directly, like any predictor."""

    is_predictor = True
    direct: Any = None

    def __init_subclass__(cls) -> None:
        cls.direct = vars(cls).get("direct")  # a subclass may predict otherwise
        if {"predict", "update"} & vars(cls).keys() and "start" not in vars(cls):
            raise ModelError(
                f"{cls.__name__} overrides `predict` or `update`, but coding would use the state "
                "that `start` builds; hold the built-in model in a field instead"
            )

    def predict(self) -> Any:
        return (self._running or Running(self)).predict()

    def update(self, symbol: Any) -> None:
        self._running = self._running or Running(self)
        self.direct = None  # it has moved on from its parameters
        self._running.update(symbol)


def start(model: Any) -> Running:
    """A running copy of a model, which keeps its state from one call to the next."""
    return Running(model)


def is_predictor(model: Any) -> bool:
    """Whether the model predicts symbol by symbol, rather than being only a code."""
    require_model(model)
    if isinstance(model, Blueprint):
        return model.is_predictor
    if isinstance(model, Running):
        return predicts(model._state)
    return predicts(model) or (not has_code(model) and predicts(working_copy(model)))


def driver_for(model: Any) -> Driver:
    if isinstance(model, Running):
        model._exposed()
        return Driver(model, model._usable_state())
    updated = isinstance(model, Blueprint) and model._running is not None
    return Driver(model, working_copy(model) if updated else None)


def drive(driver: Driver, channel: DrivenChannel, symbols: Array) -> Array:
    """Code the symbols. A failure after the first spoils a started model."""
    model, first = driver.model, channel.position
    if not isinstance(model, Running):
        return driver.code(channel, symbols)
    try:
        coded = driver.code(channel, symbols)
    except BaseException:
        if driver.whole or channel.position != first:
            model._refusal = "this started model is part-way through a call that failed; start anew"
        raise
    if driver.whole and symbols.size and _begins_afresh(driver.state):
        model._refusal = (
            f"a started {type(model.origin()).__name__} cannot carry on from its last call, as it "
            "codes each call afresh: join the symbols in one call, or pass it without `start`"
        )
    return coded


def _begins_afresh(code: Any) -> bool:
    """Most built-in codes plan each message as a whole. A plug-in's keeps what its fields hold."""
    author = next(cls for cls in class_of(code).__mro__ if "code" in vars(cls))
    carries_on = predicts(code) or getattr(author, "carries_on", False)
    return is_built_in(author.__module__) and not carries_on
