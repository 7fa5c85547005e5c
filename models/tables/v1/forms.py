"""How a column's values are made from integer keys."""

from typing import Any, NamedTuple

from mixcode.models.tables.v1 import floats
from mixcode.models.tables.v1.lists import NO_KEYS, Keys, ListCoder, require
from mixcode.models.tables.v1.numerals import fill_template, print_numerals

INTEGERS, STRINGS, FLOAT64, FLOAT32, TEMPLATE, NUMERALS = range(6)
LONGEST_PATTERN = 64


class Form(NamedTuple):
    kind: int = INTEGERS
    origin: int = 0
    step: int = 1
    scale: int = floats.BITS
    digits: int = 0  # places or significant ones for floats, or else the pattern's length
    pattern: Keys = NO_KEYS

    @property
    def width(self) -> int:
        return 4 if self.kind == FLOAT32 else 8

    def code(self, coder: ListCoder) -> "Form":
        kind, origin, step, scale, digits = coder.numbers(*self[:5])
        require(INTEGERS <= kind <= NUMERALS and floats.BITS <= scale <= floats.DIGITS)
        if kind < TEMPLATE:
            significant = scale == floats.DIGITS
            most = floats.MAX_DIGITS if significant else floats.MAX_PLACES
            require(int(significant) <= digits <= most)
            return Form(kind, origin, step, scale, digits)
        require(0 < digits <= LONGEST_PATTERN)
        return Form(kind, origin, step, scale, digits, coder.listed(self.pattern, digits))

    def values(self, keys: Keys, misses: Keys | None) -> Any:
        keys = keys * self.step if self.step != 1 else keys
        keys = keys + self.origin if self.origin else keys
        if self.kind == INTEGERS:
            return keys
        if self.kind == TEMPLATE:
            return fill_template(keys, self.pattern)
        if self.kind == NUMERALS:
            return print_numerals(keys, misses, self.pattern)
        return floats.floats_of(keys, misses, self.scale, self.digits, self.width)
