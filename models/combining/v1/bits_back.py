"""Bits-back coding: a two-part code that is refunded what its first part could have been."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from mixcode import ArgumentError, ArgumentTypeError, ModelError, SymbolError, round_to_grid
from mixcode.models.distributions.v1.base import Distribution
from mixcode.plugin import as_symbols, default_fenv

FINE_GRID = 2.0**-16  # its bits come back, so it costs only the first item


class BitsBack:
    """A model for a `Stack`. The first axis of its symbols runs over items.

    To push an item is to pop a latent under `posterior(item)`, and then to push the item under
    `likelihood(latent)` and the latent under `prior`. Each may be a `BitsBack` in its turn. A prior
    such as `Gaussian` at the default accuracy makes the latent continuous.
    """

    def __init__(
        self, prior: Any, likelihood: Callable[[Any], Any], posterior: Callable[[Any], Any]
    ) -> None:
        if not (callable(likelihood) and callable(posterior)):
            raise ArgumentTypeError(
                "likelihood and posterior must be functions that give a distribution"
            )
        self.prior, self.likelihood, self.posterior = (
            _checked(prior, "the prior"),
            likelihood,
            posterior,
        )

    @default_fenv
    def push(self, stack: Any, symbols: Any) -> None:
        items = as_symbols(symbols)
        if not items.ndim:
            raise ArgumentError("the symbols' first axis must run over items; pass [item] for one")
        chain = _Chain(self, None)
        for index in reversed(range(len(items))):
            try:
                chain.push(stack, items[index])
            except SymbolError as error:
                raise SymbolError(f"{error}, in item {index}") from error

    @default_fenv
    def pop(self, stack: Any, count: Any, dtype: DTypeLike | None) -> NDArray[Any]:
        """If `count` is a number, each item has its likelihood's shape."""
        shaped = isinstance(count, tuple | list)
        length, *shape = np.empty(count, []).shape or (1,)
        chain = _Chain(self, None)
        items = [
            chain.pop(stack, tuple(shape) if shaped and count else None) for _ in range(length)
        ]
        array = np.array(items) if items else np.zeros((0, *shape), np.int64)
        converted = array if dtype is None else array.astype(dtype)
        if converted.dtype.kind != "f" and not np.array_equal(converted, array):
            raise ArgumentError(f"the decoded symbols do not fit {converted.dtype}")
        return converted[0] if count == () else converted

    def __repr__(self) -> str:
        return f"BitsBack({self.prior!r})"


def _checked(model: Any, what: str) -> Any:
    if not isinstance(model, Distribution | BitsBack):
        raise ModelError(
            f"{what} must be a distribution or a BitsBack, not a {type(model).__name__}"
        )
    return model


def _on(grid: float | None, model: Any) -> Any:
    """A density that was left at the default accuracy takes the grid, if there is one."""
    if isinstance(model, BitsBack):
        return _Chain(model, grid)
    default = type(getattr(model, "accuracy", None)) is int and model.accuracy == 1
    return model.on_grid(grid) if grid and default else model


class _Chain:
    """Pushes and pops one item. If that is itself a latent, it may lie on a `grid`."""

    def __init__(self, model: BitsBack, grid: float | None) -> None:
        self._model, self._grid, self._prior = model, grid, _on(FINE_GRID, model.prior)
        nested = isinstance(self._prior, _Chain)
        self._latent_grid = FINE_GRID if nested else getattr(self._prior, "accuracy", None)
        self._latent_shape = None if nested else self._prior.shape

    def push(self, stack: Any, item: Any, shape: tuple[int, ...] | None = ()) -> None:
        """A `shape` of None says that a reader will not know the item's."""
        outer = stack.label("refund")
        latent = _pop(stack, self._posterior(item), self._latent_shape)
        stack.label(outer)
        likelihood = self._likelihood(latent)
        _push(stack, item, likelihood, shape)
        _check_spelling(item, likelihood)
        stack.label("prior")
        _push(stack, latent, self._prior, self._latent_shape)
        stack.label(outer)

    def pop(self, stack: Any, shape: tuple[int, ...] | None) -> Any:
        latent = _pop(stack, self._prior, self._latent_shape)
        item = _pop(stack, self._likelihood(latent), shape)
        _push(stack, latent, self._posterior(item), self._latent_shape)
        return item

    def _likelihood(self, latent: Any) -> Any:
        return _on(self._grid, _checked(self._model.likelihood(latent), "a likelihood"))

    def _posterior(self, item: Any) -> Any:
        """It is given the item in one spelling, or it might differ between `push` and `pop`."""
        given = _spelled(item)
        posterior = _checked(
            self._model.posterior(given if given.ndim else given.item()), "a posterior"
        )
        return _on(self._latent_grid, posterior)


def _spelled(item: Any) -> NDArray[Any]:
    """As int64 if all its numbers are whole, and else as float64."""
    given = np.asarray(item)
    whole = given.dtype.kind != "f" or bool(
        ((given == np.floor(given)) & (np.abs(given) < 2.0**63)).all()
    )
    return given.astype(np.int64, order="C") if whole else given.astype(np.float64, order="C") + 0.0


def _check_spelling(item: Any, likelihood: Any) -> None:
    """A float32 may stand for a point of the grid, but the posterior has seen the float32."""
    given, accuracy = np.asarray(item), getattr(likelihood, "accuracy", 1)
    if given.dtype.kind == "f" and given.itemsize < 8:
        wide = given.astype(np.float64)
        if not np.array_equal(round_to_grid(wide, accuracy), wide):
            raise SymbolError(
                "its floats are narrow; pass round_to_grid(items.astype(float), accuracy)"
            )


def _pop(stack: Any, model: Any, shape: tuple[int, ...] | None) -> Any:
    if isinstance(model, _Chain):
        return model.pop(stack, shape)
    if shape is not None and len(model.shape) > len(shape):
        raise ArgumentError(
            f"a {type(model).__name__} of shape {model.shape} does not fit the shape {shape}; "
            "the prior's parameters must have the latent's shape, and count the items'"
        )
    return stack.pop(model, model.shape if shape is None else shape)


def _push(stack: Any, values: Any, model: Any, shape: tuple[int, ...] | None) -> None:
    if isinstance(model, _Chain):
        model.push(stack, values, shape)
    elif shape is None and np.shape(values) != model.shape:
        raise ArgumentError(f"a latent of shape {np.shape(values)} needs parameters of that shape")
    else:
        stack.push(values, model)
