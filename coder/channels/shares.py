"""The unit of probability, and the checks on a symbol that every distribution makes."""

from typing import Any

from mixcode.compiler.marks import kernel
from mixcode.errors import SymbolError

TOTAL = 1 << 32


@kernel
def outside_alphabet() -> None:
    raise SymbolError("is outside the alphabet")


@kernel
def up_to(symbol: Any, last: int) -> int:
    """The symbol as an integer from 0 to `last`."""
    if not (0 <= symbol <= last and int(symbol) == symbol):
        outside_alphabet()
    return int(symbol)
