"""The array model as a code that other models can embed."""

from dataclasses import replace

import numpy as np

from mixcode import Channel
from mixcode.models.arrays.v1.domain import Domain
from mixcode.models.arrays.v1.engine.mixer import HASH_FACTOR
from mixcode.models.arrays.v1.planner import Planner
from mixcode.models.arrays.v1.structure.columns import find_columns
from mixcode.models.arrays.v1.structure.members import flat_native
from mixcode.models.arrays.v1.structure.numbers import code_numbers
from mixcode.models.arrays.v1.structure.parts import MAX_VALUES, parts, values_in
from mixcode.models.arrays.v1.structure.repeats import as_items, code_strings, code_uses
from mixcode.models.arrays.v1.syntax import LABEL, code_flag
from mixcode.models.arrays.v1.types import Array, Keys

BYTES_PER_VALUE = 112  # of working memory, at the most


class ArrayCode:
    """Codes an array of any fixed-width dtype in place. Only a writer consults the planner."""

    dtype = None

    def __init__(self, planner: Planner | None = None, version: int = 2) -> None:
        self._planner, self._version = planner, version

    @staticmethod
    def memory(count: int) -> int:
        return BYTES_PER_VALUE * min(count, MAX_VALUES)

    def code(self, channel: Channel, symbols: Array) -> None:
        if not symbols.nbytes:
            return
        planner = Planner() if channel.reading or not self._planner else self._planner
        channel.reserve(self.memory(symbols.size * values_in(symbols.dtype)))
        outer = channel.label(LABEL)
        # Masked places hold anything, and so does all that a damaged stream decodes to.
        with np.errstate(all="ignore"):
            for part in parts(np.atleast_1d(symbols.squeeze())):
                self._code_part(channel, part, planner)
        channel.label(outer)

    def _code_part(self, channel: Channel, array: Array, planner: Planner) -> None:
        plain = array.ndim > 1 and array.dtype.kind in "biuf" and array.itemsize <= 8
        if not (plain and code_flag(channel, planner.repeats_rows(array))):
            return self._code_columns(channel, array, planner)
        firsts, numbers = code_uses(channel, as_items(array), Domain(array.shape[:1]), planner)
        rows = array[firsts]
        self._code_columns(channel, rows, planner)
        array[...] = rows[numbers]

    def _code_columns(self, channel: Channel, array: Array, planner: Planner) -> None:
        """Each knows those of its shape that came just before it."""
        columns, domain = find_columns(channel, array, planner, self._version), Domain(())
        for number, (column, planner) in enumerate(columns, 1):
            domain = domain if column.shape == domain.shape else Domain(column.shape)
            domain, values = replace(domain, last=number == len(columns)), flat_native(column)
            if values.dtype.kind in "SU":
                values, keys = code_strings(channel, values, domain, planner)
            else:
                own = replace(domain, version=self._version)
                values = code_numbers(channel, values, own, planner)
                keys = values.view(f"i{values.itemsize}")
            column[...] = values.reshape(column.shape)
            if not domain.last:
                domain = replace(domain, side_info=_hash_in(domain.side_info, keys))


def _hash_in(side_info: Keys, keys: Array) -> Keys:
    mixed: Keys = (side_info ^ side_info >> 31) + keys if len(side_info) else keys.astype(np.int64)
    return mixed * HASH_FACTOR
