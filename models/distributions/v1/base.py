"""What all distributions share: broadcasting, checking, and a place in the sequence."""

import math
from collections.abc import Callable, Iterator, Mapping
from itertools import zip_longest
from typing import Any, NamedTuple

import numpy as np

from mixcode import ArgumentError, ArgumentTypeError, Constant, PredictionError, compiled, native
from mixcode.plugin import PredictorBlueprint, default_fenv, flat_piece, pieces, position

Shape = tuple[int, ...]
_ONE = Constant(1)


class Distribution(PredictorBlueprint):
    """A distribution for all symbols, or one for each.

    `for_kernel` gives a single one as a prediction, and `in_kernel` is what calling the class does
    in compiled code. As a member of another model, its parameters are used up in flat order.
    """

    shape: Shape = ()

    def single(self) -> Any:
        """The prediction, where the parameters are scalars."""
        raise NotImplementedError

    def series(self, shape: Shape, piece: slice) -> Any:
        """A predictor for this run of symbols, out of an array of that shape."""
        raise NotImplementedError

    def is_single(self) -> bool:
        return math.prod(self.shape) == 1

    def for_kernel(self) -> Any:
        if not self.is_single():
            raise PredictionError(
                f"one value needs one {type(self).__name__}, not parameters of shape {self.shape}"
            )
        return self.single()

    def start(self) -> Any:
        return self.state(self.shape, slice(0, math.prod(self.shape)))

    def state(self, shape: Shape, piece: slice) -> Any:
        return _Same(self.single()) if self.is_single() else self.series(shape, piece)

    def pieces(self, shape: Shape) -> Iterator[tuple[slice, Any]]:
        self.require_fit(shape)
        state, single = None, self.is_single()
        for piece in pieces(math.prod(shape)):
            state = state if state and single else compiled(self.state(shape, piece))
            yield piece, state

    def require_fit(self, shape: Shape) -> None:
        pairs = zip_longest(reversed(self.shape), reversed(shape), fillvalue=1)
        if any(mine not in (1, theirs) for mine, theirs in pairs):
            raise ArgumentError(
                f"{type(self).__name__} has {self.described_shapes()}, which does not broadcast "
                f"to symbols of shape {shape}"
            )

    def described_shapes(self) -> str:
        return f"parameters of shape {self.shape}"


class Rule(NamedTuple):
    """What a parameter may be."""

    low: float
    high: float
    text: str
    kinds: str = "biuf"


class Elementwise(Distribution):
    """A distribution whose parameters are numbers, or arrays with one number a symbol. Constructors
    keep them as they come, if a `range_check` passes them, and else `_check` them."""

    rules: Mapping[str, Rule]  # for the first of the parameters
    parameters: tuple[Any, ...]

    def _check(self, passes: Callable[[tuple[Any, ...]], Any]) -> None:
        rules = self.rules.items()
        given = zip(rules, self.parameters, strict=False)
        arrays = [numbers(name, value, rule.kinds) for (name, rule), value in given]
        self.parameters = (*arrays, *self.parameters[len(arrays) :])
        if not passes(self.parameters):
            for (name, rule), array in zip(rules, arrays, strict=True):
                within(name, array, rule.low, rule.high, rule.text)
            broadcast({name: array.shape for name, array in self.arrays.items()})

    @property
    def arrays(self) -> dict[str, np.ndarray]:
        return dict(zip(self.rules, map(np.asarray, self.parameters), strict=False))

    @property
    def shape(self) -> Shape:  # type: ignore[override]
        return broadcast({name: array.shape for name, array in self.arrays.items()})

    def described_shapes(self) -> str:
        shapes = {name: array.shape for name, array in self.arrays.items() if array.ndim}
        return " and ".join(f"{name} of shape {shape}" for name, shape in shapes.items())

    def scalars(self) -> list[Any]:
        return [array.item() for array in self.arrays.values()]

    def columns(self, shape: Shape, piece: slice, dtype: Any = np.float64) -> list[np.ndarray]:
        return [column(array, shape, piece, dtype) for array in self.arrays.values()]

    def arguments(self) -> dict[str, Any] | None:
        return None if self.shape else dict(zip(self.rules, self.scalars(), strict=True))

    def __repr__(self) -> str:
        shown = ", ".join(map(repr, (self.arguments() or {}).values()))
        return f"{type(self).__name__}({shown or self.described_shapes()})"


def parameter(name: str) -> Any:
    """A property for an `Elementwise`'s parameter: a number, or an array."""

    def get(model: Elementwise) -> Any:
        array = model.arrays[name]
        return array if array.ndim else array.item()

    return property(get)


def broadcast(shapes: dict[str, Shape]) -> Shape:
    distinct = set(shapes.values()) - {()}
    if len(distinct) < 2:
        return next(iter(distinct), ())
    # `np.broadcast_shapes` takes only 32 axes.
    axes = [set(axis) - {1} for axis in zip_longest(*map(reversed, distinct), fillvalue=1)]
    if any(len(lengths) > 1 for lengths in axes):
        listed = ", ".join(f"{name} {shape}" for name, shape in shapes.items())
        raise ArgumentError(f"these shapes do not broadcast together: {listed}")
    return tuple(max(lengths, default=1) for lengths in reversed(axes))


def column(array: np.ndarray, shape: Shape, piece: slice, dtype: Any) -> np.ndarray:
    """A run of one parameter. It is read-only, so that copies of a state share it."""
    run = flat_piece(array, shape, piece)
    usable = run.flags.c_contiguous and run.flags.aligned
    return frozen(run.astype(dtype or run.dtype, copy=not usable))


def frozen(array: np.ndarray) -> np.ndarray:
    view = array.view()
    view.flags.writeable = False
    return view


@default_fenv
def numbers(name: str, value: Any, kinds: str = "biuf") -> np.ndarray:
    try:
        array = np.asarray(value)
    except ValueError as error:
        raise ArgumentError(f"{name} does not form an array: {error}") from error
    if array.dtype.kind not in kinds and array.size:
        wanted = "real numbers" if "f" in kinds else "integers"
        raise ArgumentTypeError(f"{name} must be {wanted}, not {array.dtype} ({value!r:.40})")
    return array


@default_fenv
def within(name: str, array: np.ndarray, low: float, high: float, rule: str) -> np.ndarray:
    """The array, if all of it lies from `low` to `high`; else an error that names a position."""
    if array.size == 1:
        extremes = [array.item()]
    else:
        extremes = [array.min().item(), array.max().item()] if array.size else []
    if all(low <= extreme <= high for extreme in extremes):
        return array
    wide = array.astype(np.float64) if array.dtype.kind == "f" else array
    index = int(np.argmin((wide >= low) & (wide <= high)))
    place = f" at position {position(index, array.shape)}" if array.ndim else ""
    raise PredictionError(f"{name} must be {rule}, but is {array.reshape(-1)[index]}{place}")


def variant(name: str, *bases: type, **constants: Any) -> Any:
    """A native subclass that only sets constants. Its bases' module must hold it by this name."""
    cls = type(name, bases, {"__module__": bases[0].__module__, **constants})
    return native(boundscheck=False)(cls)


@native(boundscheck=False)
class _Same:
    def __init__(self, prediction: Any) -> None:
        self.prediction = prediction

    def predict(self) -> Any:
        return self.prediction

    def update(self, symbol: Any) -> None:
        pass


class Series:
    """The base of predictors that step through parameters."""

    def __init__(self, length: int, step: int = _ONE) -> None:
        self.at, self.length, self.step = 0, length, step

    def here(self) -> Any:
        if self.at >= self.length:
            raise ArgumentError("there are more symbols than the distribution has parameters")
        return np.uint64(self.at)  # unsigned, so that indexing tests no sign

    def update(self, symbol: Any) -> None:
        self.at += self.step
