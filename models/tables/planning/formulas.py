"""Finding the formula behind a column of doubles with many digits."""

from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np

from mixcode.models.arrays.v1.structure.grids import Grid, places_of
from mixcode.models.survey.estimates import mean_length
from mixcode.models.tables.planning.forms import Keyed
from mixcode.models.tables.v1.cells import Keys
from mixcode.models.tables.v1.floats import BITS, DIGITS, FORMULA, MAX_DIGITS, floats_of
from mixcode.models.tables.v1.forms import FLOAT64, Form
from mixcode.models.tables.v1.formulas import LOGARITHM, SAME, SINGLES, SQUARE, Formula

_SAMPLE = 64
_INVERSES: dict[int, Any] = {SAME: np.positive, LOGARITHM: np.exp, SQUARE: np.sqrt}
_DIVISORS = np.array([1, 10, 12, 60, 100, 365.25, 1000, 1440, 3600, 1e4, 1e5, 1e6, 1e7])
_PRICE = 200, 0.05  # bits, and bits a row, since other keys may serve a fit less well


def with_formula(column: Keyed) -> Keyed:
    """If one makes its values much shorter."""
    form, keys = column.form, column.values
    if form.kind != FLOAT64 or column.size < _SAMPLE // 2:
        return column
    misses = np.zeros_like(keys) if column.misses is None else column.misses
    price = (_PRICE[0] + _PRICE[1] * len(column.codes)) / column.size + 1
    if _length(keys, misses) < price + 2:
        return column
    points = floats_of(keys * form.step + form.origin, form.scale, form.digits, 8)
    values = floats_of(places_of(points) + misses, BITS, 0, 8)
    some = slice(None, None, column.size // _SAMPLE + 1)
    lengths = {each: _length(*_split(values[some], each)) for each in _formulas(values[some], form)}
    best = min(lengths, key=lengths.__getitem__)
    if lengths[best] > _length(keys[some], misses[some]) - price:
        return column
    form, (keys, misses) = Form(FLOAT64, scale=FORMULA, formula=best), _split(values, best)
    return column._replace(form=form, values=keys, misses=misses)


def _length(keys: Keys, misses: Keys) -> float:
    """About the bits of each value, in order."""
    return mean_length(np.diff(keys)) + mean_length(misses) + 3 * float(np.mean(misses != 0))


def _split(values: Any, formula: Formula) -> tuple[Keys, Keys]:
    if formula.function == SINGLES:
        keys = places_of(values.astype(np.float32))
    else:
        keys = formula.grid.indices(_INVERSES[formula.function](values))
    return keys, places_of(values) - formula.places(keys)


def _formulas(sample: Any, form: Form) -> Iterator[Formula]:
    """Each function has the coarsest grid on which most of its arguments lie apart."""
    printings = dict.fromkeys([(BITS, 0), (form.scale, form.digits), (DIGITS, MAX_DIGITS)])
    yield from (Formula(SINGLES, 0, *printing) for printing in printings)
    for function, inverse in _INVERSES.items():
        steps = _DIVISORS[:, None] * inverse(sample)
        held = (abs(steps - np.rint(steps))[:, 1:] < 0.15) & (np.diff(steps) > 0.5)
        for divisor in _DIVISORS[held.mean(1) > 0.8][:1].tolist():
            for narrow, (scale, digits) in product((0, 1), printings):
                yield Formula(function, narrow, scale, digits, Grid(divisor=divisor))
