"""The unit of probability, and the checks on a symbol that every distribution makes."""

from typing import Any

import numpy as np

from mixcode.compiler.marks import by_class, kernel
from mixcode.errors import SymbolError

TOTAL = 1 << 32


@kernel
def outside_alphabet() -> None:
    raise SymbolError("is outside the alphabet")


@kernel
def _from_float(symbol: float) -> int:
    if not (abs(symbol) < 2.0**63 and int(symbol) == symbol):
        raise SymbolError("is not a whole number")
    return int(symbol)


@kernel
def _from_integer(symbol: Any) -> Any:
    if (np.int64(symbol) < 0) != (symbol < 0):
        outside_alphabet()
    return np.int64(symbol)


@by_class
def whole_number(cls: type) -> Any:
    """`whole_number(symbol)` is the symbol as an int64."""
    return _from_float if cls is float else _from_integer


@kernel
def up_to(symbol: Any, last: int) -> int:
    """The symbol as an integer from 0 to `last`, which is not negative."""
    whole = whole_number(symbol)
    if np.uint64(whole) > np.uint64(last):
        outside_alphabet()
    return int(whole)
