"""Checking and recording a list of models and a prior over them."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from mixcode import ArgumentError, ArgumentTypeError, MixcodeError, ModelError, compiled, start
from mixcode.models.distributions.v1.base import frozen, numbers, within
from mixcode.models.distributions.v1.coin import Coin, nine_coins
from mixcode.models.universal.v1.arguments import Shown
from mixcode.plugin import Trial, as_symbols, default_fenv, is_predictor, pieces, support


class Weighed(Shown):
    """Models with a prior over them. Without models, they are the nine coins."""

    def __init__(self, models: Iterable[Any] | None = None, prior: ArrayLike | None = None) -> None:
        if models is not None and not isinstance(models, Iterable):
            raise ArgumentTypeError(f"models must be a list, not a {type(models).__name__}")
        self.models = nine_coins() if models is None else list(models)
        if not self.models:
            raise ArgumentError(
                f"{type(self).__name__} needs at least one model: the list is empty"
            )
        self.support = self._common_support()
        self.alphabet, self.accuracy = self.support
        self.prior = _checked_prior(prior, len(self.models))

    def _common_support(self) -> Any:
        """That of the members which have one."""
        supports = [self._member_support(*member) for member in enumerate(self.models)]
        first = next((index for index, found in enumerate(supports) if any(found)), 0)
        for index, found in enumerate(supports):
            if any(found) and found != supports[first]:
                raise ArgumentError(
                    f"the alphabets do not match: models[{index}] has {found}, "
                    f"but models[{first}] has {supports[first]}"
                )
        return supports[first]

    def _member_support(self, index: int, model: Any) -> Any:
        try:
            predicts, found = is_predictor(model), support(model)
        except MixcodeError as error:
            raise type(error)(f"models[{index}]: {error}") from error
        name, mine = f"models[{index}], a {type(model).__name__},", type(self).__name__
        if self.is_predictor and not predicts:
            advice = ", such as BytePredictor(level) or a trained model's predictor()"
            raise ModelError(
                f"{name} is a code and not a predictor; {mine} takes only predictors"
                + advice * (found.alphabet == 256)
            )
        if self.is_predictor and not any(found):
            raise ModelError(f"{name} has neither an alphabet that starts at 0 nor an accuracy")
        return found

    def arguments(self) -> dict[str, Any]:
        arguments: dict[str, Any] = {}
        coins = [model.arguments() if type(model) is Coin else None for model in self.models]
        if coins != [coin.arguments() for coin in nine_coins()]:
            arguments["models"] = self.models
        if (self.prior != 1).any():
            arguments["prior"] = self.prior
        return arguments

    def memory(self, count: int) -> int:
        return sum(memory_of(model, count) for model in self.models)


def weight_path(
    model: Weighed, symbols: Any, every: int | None, write_row: Callable[[Any, Any], None]
) -> NDArray[np.float64]:
    """The row that `write_row(running, row)` fills after the symbols. With `every`, one at the
    start and one after every so many."""
    if every is not None and every < 1:
        raise ArgumentError(f"every must be at least 1, not {every}")
    flat, running, trial = as_symbols(symbols).reshape(-1), start(model), compiled(Trial())
    runs = [slice(None)] if every is None else [slice(0), *pieces(len(flat), every)]
    path = np.empty((len(runs), len(model.models)))
    for run, row in zip(runs, path, strict=True):
        running.code(trial, flat[run])
        write_row(running, row)
    return path[0] if every is None else path


def memory_of(model: Any, count: int) -> int:
    memory = getattr(type(model), "memory", None)
    return int(memory(model, count)) if callable(memory) else 0


@default_fenv
def _checked_prior(prior: ArrayLike | None, count: int) -> NDArray[np.float64]:
    weights = np.ones(count) if prior is None else numbers("prior", prior).astype(np.float64)
    if weights.shape != (count,):
        raise ArgumentError(f"prior must have one weight a model: {count}, not {weights.shape}")
    within("prior", weights, 0, np.finfo(np.float64).max, "finite and not negative")
    if not weights.any():
        raise ArgumentError("prior must not be all zero")
    return frozen(weights)
