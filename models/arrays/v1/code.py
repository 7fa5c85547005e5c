"""The array model, version 1, as a code that other models can embed."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from mixcode import Channel
from mixcode.models.arrays.v1.domain import Domain
from mixcode.models.arrays.v1.engine.mixer import HASH_FACTOR
from mixcode.models.arrays.v1.planner import Planner
from mixcode.models.arrays.v1.structure.columns import Columns, columns_of
from mixcode.models.arrays.v1.structure.members import flat_native, members_of
from mixcode.models.arrays.v1.structure.numbers import code_numbers
from mixcode.models.arrays.v1.structure.parts import MAX_VALUES, parts, values_in
from mixcode.models.arrays.v1.structure.repeats import as_items, code_strings, code_uses
from mixcode.models.arrays.v1.syntax import LABEL, code_flag
from mixcode.models.arrays.v1.types import Array, Keys

BYTES_PER_VALUE = 112  # of working memory, at the most


class ArrayCode:
    """Codes an array of any fixed-width dtype in place. Only a writer consults the planner."""

    dtype = None
    plain_planner = Planner()
    code_numbers: Callable[..., Array] = staticmethod(code_numbers)

    def __init__(self, planner: Planner | None = None) -> None:
        self._planner = planner

    @staticmethod
    def memory(count: int) -> int:
        return BYTES_PER_VALUE * min(count, MAX_VALUES)

    def code(self, channel: Channel, symbols: Array) -> None:
        if not symbols.nbytes:
            return
        planner = self.plain_planner if channel.reading or not self._planner else self._planner
        channel.reserve(self.memory(symbols.size * values_in(symbols.dtype)))
        outer = channel.label(LABEL)
        # Masked places hold anything, and so does all that a damaged stream decodes to.
        with np.errstate(all="ignore"):
            for part in parts(np.atleast_1d(symbols.squeeze())):
                self._code_part(channel, part, planner)
        channel.label(outer)

    def find_columns(self, channel: Channel, array: Array, planner: Any) -> Columns:
        return columns_of(channel, array, members_of(array), planner)

    def _code_part(self, channel: Channel, array: Array, planner: Planner) -> None:
        plain = array.ndim > 1 and array.dtype.kind in "biuf" and array.itemsize <= 8
        if not (plain and code_flag(channel, planner.repeats_rows(array))):
            return self._code_columns(channel, self.find_columns(channel, array, planner))
        firsts, numbers = code_uses(channel, as_items(array), Domain(array.shape[:1]), planner)
        rows = array[firsts]
        self._code_columns(channel, self.find_columns(channel, rows, planner))
        array[...] = rows[numbers]

    def _code_columns(self, channel: Channel, columns: Columns) -> None:
        """Each knows those of its shape that came just before it."""
        domain = Domain(())
        for number, (column, planner) in enumerate(columns, 1):
            domain = domain if column.shape == domain.shape else Domain(column.shape)
            domain, values = replace(domain, last=number == len(columns)), flat_native(column)
            if values.dtype.kind in "SU":
                values, keys = code_strings(channel, values, domain, planner)
            else:
                values = self.code_numbers(channel, values, domain, planner)
                keys = values.view(f"i{values.itemsize}")
            column[...] = values.reshape(column.shape)
            if not domain.last:
                domain = replace(domain, side_info=_hash_in(domain.side_info, keys))


def _hash_in(side_info: Keys, keys: Array) -> Keys:
    mixed: Keys = (side_info ^ side_info >> 31) + keys if len(side_info) else keys.astype(np.int64)
    return mixed * HASH_FACTOR
