"""Real values on a grid of step `accuracy`, as people write them. Step k is the float nearest to k
times the accuracy *as a decimal or a unit fraction*: step 3 at accuracy 0.1 is 0.3, which `3 * 0.1`
is not. An integer accuracy keeps values integers."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from mixcode import exact, lanes
from mixcode.compiler.marks import by_class, kernel
from mixcode.errors import ArgumentError, SymbolError
from mixcode.fenv import default_fenv
from mixcode.protocol.shares import whole_number

_LARGEST_STEP = 2.0**62
_LARGEST_EXACT_POWER = 1e22
_OFF_GRID = "is not a multiple of the accuracy; mixcode.round_to_grid rounds values"


@default_fenv
def _as_written(number: np.floating[Any]) -> float:
    return float(str(number))  # float32(0.1) means 0.1


def checked_accuracy(accuracy: Any) -> int | float:
    if isinstance(accuracy, np.floating):
        accuracy = _as_written(accuracy)
    elif isinstance(accuracy, np.integer):
        accuracy = int(accuracy)
    limit = 2**62 if isinstance(accuracy, int) else 1e300
    if not isinstance(accuracy, int | float) or not 1e-300 < accuracy < limit:
        raise ArgumentError(f"accuracy must be a positive number, not {accuracy!r}")
    return accuracy + 0


@kernel
def _as_ratio(accuracy: float) -> tuple[float, float]:
    if 2.0**-50 < accuracy <= 1.0 and 1.0 / exact.nearest(1.0 / accuracy) == accuracy:
        return 1.0, exact.nearest(1.0 / accuracy)
    power = 1.0
    while power <= _LARGEST_EXACT_POWER and accuracy * power < 2.0**40:
        if exact.nearest(accuracy * power) / power == accuracy:
            return exact.nearest(accuracy * power), power
        power *= 10.0
    return accuracy, 1.0


@kernel
def _real_value(accuracy: float, step: int) -> float:
    numerator, denominator = _as_ratio(float(accuracy))
    return step * numerator / denominator


@kernel
def _whole_value(accuracy: int, step: int) -> int:
    return step * accuracy


@by_class
def value_at(cls: type) -> Any:
    """`value_at(accuracy, step)`."""
    return _whole_value if cls is int else _real_value


@kernel
def _nearest_step(accuracy: Any, value: Any) -> int:
    numerator, denominator = _as_ratio(float(accuracy))
    steps = value * denominator / numerator
    if not abs(steps) < _LARGEST_STEP:
        raise SymbolError("is not finite, or over 2**62 times the accuracy")
    return int(exact.nearest(steps) if abs(steps) < 2.0**51 else lanes.floor(steps))


@kernel
def _real_step(accuracy: float, value: Any) -> int:
    step = _nearest_step(accuracy, value)
    for miss in (0, 1, -1):  # past 2**51 steps the division can miss by one
        if _real_value(accuracy, step + miss) == value:
            return step + miss
    raise SymbolError(_OFF_GRID)


@kernel
def _whole_step(accuracy: int, value: Any) -> int:
    whole = whole_number(value)
    if accuracy == 1:
        return int(whole)
    if whole % accuracy:
        raise SymbolError(_OFF_GRID)
    return int(whole // accuracy)


@by_class
def step_of(cls: type) -> Any:
    """`step_of(accuracy, value)`, for a value on the grid."""
    return _whole_step if cls is int else _real_step


@kernel
def _fill_nearest(values: Any, accuracy: float, steps: Any) -> None:
    for index in range(len(values)):
        steps[index] = _nearest_step(accuracy, values[index])


def _refuse(values: np.ndarray, bad: np.ndarray, reason: str) -> None:
    if bad.any():
        place = tuple(np.argwhere(bad)[0].tolist())
        where = place[0] if len(place) == 1 else place
        error = SymbolError(f"the value {values[place]} at position {where} {reason}")
        error.located = True  # type: ignore[attr-defined]
        raise error


def _nearest_steps(values: np.ndarray, accuracy: int | float) -> NDArray[np.int64]:
    if values.dtype.kind not in "biuf":
        raise ArgumentError(f"values must be real numbers, not {values.dtype}")
    if isinstance(accuracy, int) and np.can_cast(values.dtype, np.int64):
        steps, rest = np.divmod(values.astype(np.int64), accuracy)
        return np.asarray(steps + (2 * rest + (steps & 1) > accuracy))
    reals = values.astype(np.float64, order="C")
    limit = 0.999 * _LARGEST_STEP * (1 if isinstance(accuracy, int) else accuracy)
    _refuse(values, ~(np.abs(reals) < limit), f"is not finite, or beyond ±{limit:.3g}")
    steps = np.empty(values.shape, np.int64)
    _fill_nearest(reals.reshape(-1), float(accuracy), steps.reshape(-1))
    return steps


@default_fenv
def from_steps(steps: ArrayLike, accuracy: float) -> np.ndarray:
    """The values at these whole numbers of steps."""
    accuracy, whole = checked_accuracy(accuracy), np.array(steps, np.int64, order="C")
    value: Any = _whole_value if isinstance(accuracy, int) else _real_value
    with np.errstate(all="ignore"):
        return np.asarray(value.function(accuracy, whole))  # the kernel's source, on a whole array


@default_fenv
def to_steps(values: ArrayLike, accuracy: float) -> NDArray[np.int64]:
    """Values on the grid as whole numbers of steps. A float32 or float16 is on the grid if it is
    the nearest of its kind to a point of the grid."""
    given = np.asarray(values)
    steps = _nearest_steps(given, checked_accuracy(accuracy))
    back = from_steps(steps, accuracy)
    back = back.astype(given.dtype) if given.dtype.kind == "f" else back
    _refuse(given, back != given, _OFF_GRID)
    return steps


@default_fenv
def round_to_grid(values: ArrayLike, accuracy: float) -> np.ndarray:
    """The nearest values that a model of this accuracy can code; ties go to even steps."""
    return from_steps(_nearest_steps(np.asarray(values), checked_accuracy(accuracy)), accuracy)
