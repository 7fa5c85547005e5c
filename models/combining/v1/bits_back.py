"""Bits-back coding: a two-part code that is refunded what its first part could have been."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from mixcode import ArgumentError, ArgumentTypeError, ModelError, SymbolError, round_to_grid
from mixcode.models.distributions.v1.base import Distribution, Shape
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
        self.prior = _checked(prior, "the prior")
        self.likelihood, self.posterior = likelihood, posterior
        self._broadcasts = False  # whether an item has had more numbers than its likelihood

    @default_fenv
    def push(self, stack: Any, symbols: Any) -> None:
        items = as_symbols(symbols)
        if not items.ndim:
            raise ArgumentError("the symbols' first axis must run over items; pass [item] for one")
        chain = _Chain(self, None)
        for index in reversed(range(len(items))):
            try:
                self._broadcasts = chain.push(stack, items[index]).shape != items.shape[1:]
            except SymbolError as error:
                raise SymbolError(f"{error}, in item {index}") from error

    @default_fenv
    def pop(self, stack: Any, shape: Shape, dtype: DTypeLike | None) -> np.ndarray:
        """If the shape has no axes for an item, each has its likelihood's."""
        if len(shape) < 2 and self._broadcasts:
            raise ArgumentError(
                "the likelihood does not tell an item's shape; pass the items' shape as count"
            )
        chain = _Chain(self, None)
        items = [chain.pop(stack, shape[1:] or None) for _ in range(shape[0] if shape else 1)]
        array = np.array(items) if items else np.zeros(shape, np.int64)
        converted = array if dtype is None else array.astype(dtype)
        if converted.dtype.kind != "f" and not np.array_equal(converted, array):
            raise ArgumentError(f"the decoded symbols do not fit {converted.dtype}")
        return converted if shape else converted[0]

    def __repr__(self) -> str:
        return f"BitsBack({self.prior!r})"


def _checked(model: Any, what: str) -> Any:
    if not isinstance(model, Distribution | BitsBack):
        raise ModelError(f"{what} must be a distribution or BitsBack, not {type(model).__name__}")
    return model


def _grid_of(model: Any) -> float | None:
    """A chain's is not known until it has a latent."""
    return None if isinstance(model, _Chain) else getattr(model, "accuracy", 1)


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
        self._latent_grid = _grid_of(self._prior) or FINE_GRID
        self._latent_shape = None if nested else self._prior.shape

    def push(self, stack: Any, item: Any, shape: Shape | None = (), grid: Any = None) -> Any:
        """As `_push`."""
        outer, posterior = stack.label("refund"), self._posterior(item)
        latent = _pop(stack, posterior, self._latent_shape)
        stack.label(outer)
        distribution = _push(stack, item, self._likelihood(latent), shape, grid)
        stack.label("prior")
        with SymbolError.instead_of(SymbolError, why="the prior refuses the posterior's latent"):
            _push(stack, latent, self._prior, self._latent_shape, _grid_of(posterior))
        stack.label(outer)
        return distribution

    def pop(self, stack: Any, shape: Shape | None) -> Any:
        latent = _pop(stack, self._prior, self._latent_shape)
        item = _pop(stack, self._likelihood(latent), shape)
        _push(stack, latent, self._posterior(item), self._latent_shape)
        return item

    def _likelihood(self, latent: Any) -> Any:
        real = (_grid_of(self._prior) or 1) % 1 > 0
        likelihood = self._model.likelihood(_spelled(latent, real))
        return _on(self._grid, _checked(likelihood, "a likelihood"))

    def _posterior(self, item: Any) -> Any:
        posterior = self._model.posterior(_spelled(item, real=False))
        return _on(self._latent_grid, _checked(posterior, "a posterior"))


def _spelled(values: Any, real: bool) -> Any:
    """A copy of one type in `push` and `pop`: int64 if it is whole and not `real`, or float64."""
    given = np.asarray(values)
    if given.dtype.kind == "f" and not real:
        wide = given.astype(np.float64)
        real = not ((wide == np.floor(wide)) & (np.abs(wide) < 2.0**63)).all()
    given = given.astype(np.float64, order="C") + 0.0 if real else given.astype(np.int64, order="C")
    return given if given.ndim else given.item()


def _pop(stack: Any, model: Any, shape: Shape | None) -> Any:
    if isinstance(model, _Chain):
        return model.pop(stack, shape)
    if shape is not None and len(model.shape) > len(shape):
        raise ArgumentError(
            f"a {type(model).__name__} of shape {model.shape} does not fit the shape {shape}; "
            "the prior's parameters must have the latent's shape, and count the items'"
        )
    return stack.pop(model, model.shape if shape is None else shape)


def _push(stack: Any, values: Any, model: Any, shape: Shape | None, grid: Any = None) -> Any:
    """Gives the distribution that took the values. A `shape` of None says that a reader will not
    know theirs, and `grid` is the one on which they were drawn."""
    if isinstance(model, _Chain):
        return model.push(stack, values, shape, grid)
    if shape is None and np.shape(values) != model.shape:
        raise ArgumentError(f"a latent of shape {np.shape(values)} needs parameters of that shape")
    if grid not in (None, own := _grid_of(model)):
        raise ArgumentError(
            f"the posterior has the accuracy {grid} and the prior {own}; give both the same, "
            "such as accuracy=1.0 for whole latents"
        )
    stack.push(values, model)
    given = np.asarray(values)
    if given.dtype.kind == "f" and given.itemsize < 8:  # the posterior saw no point of the grid
        wide = given.astype(np.float64)
        if not np.array_equal(round_to_grid(wide, own or 1), wide):
            raise SymbolError("narrow floats need round_to_grid(items.astype(float), accuracy)")
    return model
