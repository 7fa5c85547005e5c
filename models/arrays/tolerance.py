"""What a caller allows the writer to change: `max_error`, `relative_error` and `exact`."""

import math
import numbers
import sys
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mixcode import ArgumentError, ArgumentTypeError
from mixcode.models.arrays.v1.types import Array, DType

_ROOT_HALF = 0.707  # just under


@dataclass(frozen=True)
class Tolerance:
    error: float = 0.0
    exact: tuple[Any, ...] = ()
    guards_fills: bool = False  # `exact` may lack a fill value
    relative: float = 0.0
    keeps_integers: bool = False  # they may be ids, codes or dates

    @classmethod
    def of(cls, max_error: Any, exact: Any, relative_error: Any = None) -> "Tolerance":
        """From a user's arguments, checked."""
        error, relative = _bound("max_error", max_error), _bound("relative_error", relative_error)
        if relative >= 1:
            raise ArgumentError(
                f"relative_error must be below 1, as 0.05 is for 5%, not {relative_error!r}"
            )
        listed = isinstance(exact, list | tuple | set | frozenset)
        entries = list(exact) if listed else np.ravel(exact).tolist()
        values = [entry for entry in entries if entry is not ...]
        if not all(isinstance(value, numbers.Complex) for value in values):
            raise ArgumentTypeError(f"exact must be a list of numbers, not {exact!r}")
        plain = tuple(v.item() if isinstance(v, np.generic) else v for v in values)
        guards_fills = len(values) < len(entries)
        return cls(error, plain, guards_fills, relative, keeps_integers=guards_fills)

    @property
    def lossy(self) -> bool:
        return self.error > 0 or self.relative > 0

    def for_array(self, dtype: DType) -> "Tolerance":
        """In records with floats, the bound is meant for those."""
        beside_floats = self.lossy and dtype.names and _has_floats(dtype)
        return replace(self, keeps_integers=True) if beside_floats else self

    def for_parts(self, values: Array) -> "Tolerance":
        """For the real and imaginary parts. A number that is not finite must keep both."""
        odd = values[~np.isfinite(values)]
        if any(np.any(np.isfinite(part) & (part != 0)) for part in (odd.real, odd.imag)):
            return EXACTLY
        parts = (part for value in self.exact for part in (value.real, value.imag) if part)
        zero = (0,) if 0 in self.exact else ()  # any other value is told by a non-zero part
        # One part may be within one bound and the other within the other, and both errors count.
        relative = self.relative * (_ROOT_HALF if self.error else 1)
        return Tolerance(self.error * _ROOT_HALF, (*parts, *zero), self.guards_fills, relative)

    def listed(self, dtype: DType) -> Array:
        """The exact values as this dtype holds them."""
        reals = [value.real for value in self.exact if not value.imag]
        if dtype.kind == "f":
            return np.array([value for value in reals if abs(value) < 2**1024], float).astype(dtype)
        limits = np.iinfo(dtype)
        fitting = [value for value in reals if limits.min <= value <= limits.max]
        return np.array([int(value) for value in fitting if value == int(value)], dtype)


def _has_floats(dtype: DType) -> bool:
    fields: Any = dtype.base.fields or {}
    return dtype.base.kind in "fc" or any(_has_floats(field[0]) for field in fields.values())


def _bound(name: str, value: Any) -> float:
    if isinstance(value, bool) or not isinstance(value, numbers.Real | None):
        raise ArgumentTypeError(f"{name} must be a number or None, not {value!r}")
    given: Any = value.item() if isinstance(value, np.generic) else value or 0
    if not 0 <= given < math.inf:
        raise ArgumentError(f"{name} must be finite and not negative, not {value!r}")
    bound = float(min(given, sys.float_info.max))
    return math.nextafter(bound, 0) if bound > given else bound  # a long integer may round up


EXACTLY = Tolerance()
