"""What a caller allows the writer to change: `max_error` and `exact`."""

import math
import numbers
import sys
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mixcode import ArgumentError, ArgumentTypeError


@dataclass(frozen=True)
class Tolerance:
    error: float = 0.0
    exact: tuple[Any, ...] = ()
    cautious: bool = False  # `exact` may lack a fill value, and integers may be codes or dates

    @classmethod
    def of(cls, max_error: Any, exact: Any) -> "Tolerance":
        """From a user's arguments, checked."""
        if isinstance(max_error, bool) or not isinstance(max_error, numbers.Real | None):
            raise ArgumentTypeError(f"max_error must be a number or None, not {max_error!r}")
        given: Any = max_error.item() if isinstance(max_error, np.generic) else max_error or 0
        if not 0 <= given < math.inf:
            raise ArgumentError(f"max_error must be finite and not negative, not {max_error!r}")
        error = float(min(given, sys.float_info.max))
        error = math.nextafter(error, 0) if error > given else error  # a long integer may round up
        listed = isinstance(exact, list | tuple | set | frozenset)
        entries = list(exact) if listed else np.ravel(exact).tolist()
        values = [entry for entry in entries if entry is not ...]
        if not all(isinstance(value, numbers.Complex) for value in values):
            raise ArgumentTypeError(f"exact must be a list of numbers, not {exact!r}")
        plain = tuple(v.item() if isinstance(v, np.generic) else v for v in values)
        return cls(error, plain, cautious=len(values) < len(entries))

    def for_parts(self, values: NDArray[Any]) -> "Tolerance":
        """For the real and imaginary parts. A number that is not finite must keep both."""
        odd = values[~np.isfinite(values)]
        if any(np.any(np.isfinite(part) & (part != 0)) for part in (odd.real, odd.imag)):
            return EXACTLY
        parts = (part for value in self.exact for part in (value.real, value.imag) if part)
        zero = (0,) if 0 in self.exact else ()  # any other value is told by a non-zero part
        error = self.error * 0.707  # just under the root of a half
        return replace(self, error=error, exact=(*parts, *zero))

    def listed(self, dtype: np.dtype[Any]) -> NDArray[Any]:
        """The exact values as this dtype holds them."""
        reals = [value.real for value in self.exact if not value.imag]
        if dtype.kind == "f":
            return np.array([value for value in reals if abs(value) < 2**1024], float).astype(dtype)
        limits = np.iinfo(dtype)
        fitting = [value for value in reals if limits.min <= value <= limits.max]
        return np.array([int(value) for value in fitting if value == int(value)], dtype)


EXACTLY = Tolerance()
