"""A column is its form, its values and its codes.

With a dictionary the values are as a rule distinct. Without, they are those of all rows that are
not null, and the codes only tell which those are.
"""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from mixcode.models.arrays.v1.structure.grids import places_of
from mixcode.models.tables.v1 import floats
from mixcode.models.tables.v1.codes import CodesCoder, CodesPlan
from mixcode.models.tables.v1.forms import FLOAT32, FLOAT64, STRINGS, Form
from mixcode.models.tables.v1.lists import LISTED, NO_KEYS, Codes, Keys, ListCoder, require
from mixcode.models.tables.v1.parents import Column, Fit, Parents
from mixcode.protocol.leaves import Leaf, by_rows, number_rows


@dataclass
class ColumnPlan:
    """The defaults are the blanks that a reader fills."""

    form: Form = field(default_factory=Form)
    size: int = 0  # of the values
    values: Any = field(default_factory=lambda: NO_KEYS)  # keys, or strings
    listing: int = LISTED  # for strings, whether they go by the fast code
    misses: Keys | None = None
    miss_listing: int = LISTED
    dictionary: bool = False
    codes: CodesPlan = field(default_factory=CodesPlan)
    fit: Fit | None = None
    subtracts: bool = False  # the values are what the fit leaves; or else it is only a guess
    summed: bool = False  # they are steps from the last row that is not null
    as_floats: bool = False  # the keys are places among all floats, and go as those floats


def code_column(
    coder: ListCoder, count: int, room: int, parents: Parents, plan: ColumnPlan
) -> Column:
    """The strings, if there are any, have at most `room` bytes."""
    given = plan.dictionary, plan.misses is not None, plan.fit is not None
    options = *given, plan.subtracts, plan.summed, plan.as_floats
    flags = sum(flag << at for at, flag in enumerate(options))
    absent = plan.size if plan.dictionary else count - plan.size
    flags, absent = coder.numbers(flags, absent)
    dictionary, missing, fitted, subtracts, summed, as_floats = (flags >> at & 1 for at in range(6))
    form, size = plan.form.code(coder), absent if dictionary else count - absent
    require(0 <= size <= count and fitted >= subtracts and flags >> 6 == 0)
    fit = (plan.fit or Fit()).code(coder, len(parents)) if fitted else None

    if form.kind == STRINGS:
        require(not (missing or fitted))
        strings, keys = coder.strings(plan.values, size, room, bool(plan.listing)), None
    elif as_floats:
        require(form.kind in (FLOAT32, FLOAT64))
        values = floats.floats_of(plan.values, None, floats.BITS, 0, form.width)
        keys = places_of(coder.integers(values, size, plan.listing))
    else:
        keys = coder.integers(plan.values, size, plan.listing)

    codes, guesses, codes_coder = None, None, CodesCoder(coder, parents)
    if dictionary:
        if fit and keys is not None and not subtracts:  # guess the nearest key's code, or else 0
            middles = np.maximum.accumulate(keys[:-1] + (keys[1:] - keys[:-1] >> 1))
            nearest = np.searchsorted(middles, fit.predict(parents, count)) + 1
            guesses = np.where(fit.unknown(parents), 0, nearest)
        codes = codes_coder.code(plan.codes, count, size + 1, guesses)
    elif absent:
        codes = codes_coder.code(plan.codes, count, 2).copy()
        require(number_rows(codes) == size)
    if keys is None:
        return Column(Leaf(strings, codes), count, None, size if dictionary else None)

    if dictionary and (subtracts or summed):
        keys, codes = _without_dictionary(keys, codes)
    keys = keys.cumsum() if summed else keys
    if fit and subtracts:
        predictions = fit.predict(parents, count)
        predictions = predictions if codes is None else predictions[codes > 0]
        keys = np.add(predictions, keys, out=predictions)
    given_misses = NO_KEYS if plan.misses is None else plan.misses
    misses = coder.integers(given_misses, len(keys), plan.miss_listing) if missing else None
    values = form.values(keys, misses) if coder.channel.reading else keys  # a writer needs none
    distinct = size if dictionary > subtracts + summed else None
    return Column(Leaf(values, codes), count, keys, distinct)


def _without_dictionary(keys: Keys, codes: Any) -> tuple[Keys, Codes | None]:
    """Gives a key for each row that is not null, and codes to suit."""
    present = np.minimum(codes, 1)
    return by_rows(keys, codes[codes > 0]), None if number_rows(present) == len(codes) else present
