"""The arguments of models' constructors, checked and shown."""

from typing import Any

import numpy as np

from mixcode import ArgumentError, ArgumentTypeError
from mixcode.plugin import Blueprint, default_fenv


class Shown(Blueprint):
    """A model that shows as the call that makes it."""

    def __repr__(self) -> str:
        keywords = (f"{name}={value!r}" for name, value in (self.arguments() or {}).items())
        return f"{type(self).__name__}({', '.join(keywords)})"


def whole_number(name: str, value: Any, low: int, high: int) -> int:
    rule = f"{name} must be a whole number from {low} to {high:,}, not {value!r:.40}"
    if isinstance(value, bool) or not isinstance(value, int | float | np.integer | np.floating):
        raise ArgumentTypeError(rule)
    if not (low <= value <= high and int(value) == value):
        raise ArgumentError(rule)
    return int(value)


@default_fenv
def real_number(name: str, value: Any, low: float, high: float) -> float:
    rule = f"{name} must be a number from {low:g} to {high:g}, not {value!r:.40}"
    if isinstance(value, bool) or not isinstance(value, int | float | np.integer | np.floating):
        raise ArgumentTypeError(rule)
    number = value.item() if isinstance(value, np.generic) else value
    if not low <= number <= high:
        raise ArgumentError(rule)
    return float(number)
