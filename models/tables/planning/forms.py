"""From a leaf to sorted integer keys: finding decimals, and numbers that are held as strings."""

from typing import Any, NamedTuple, cast

import numpy as np

from mixcode import kernel, lanes
from mixcode.exact import bit_length
from mixcode.models.arrays.v1.structure.grids import places_of
from mixcode.models.survey.numbering import number_values, tally
from mixcode.models.survey.steps import common_step
from mixcode.models.tables.v1 import floats, forms, numerals
from mixcode.models.tables.v1.cells import Codes, Keys
from mixcode.models.tables.v1.floats import BITS, DIGITS, PLACES, key_of, place_of, point_of
from mixcode.models.tables.v1.forms import Form
from mixcode.models.tables.v1.numerals import MAX_DECIMALS, MINUS, POINT, ZERO
from mixcode.protocol.leaves import Leaf, Strings, by_rows

_SAMPLE = 96
_FEW_VALUES = 16383  # for which a hash table stays in the cache
_WORTH_PARSING = 8  # distinct strings


class Keyed(NamedTuple):
    """A column with a dictionary: of keys in order, or else of strings as they first appear."""

    form: Form
    values: Any
    misses: Keys | None
    codes: Codes
    size: int
    counts: Keys  # of each code

    @property
    def is_numeric(self) -> bool:
        return self.form.kind != forms.STRINGS

    def present(self, values: Any) -> Any:
        """One of the dictionary's for each row that is not null."""
        return by_rows(values, self.codes[self.codes > 0] if self.counts[0] else self.codes)


def numbered(values: Any) -> tuple[Any, Codes]:
    """The distinct integers, and each one's number among them."""
    for most in _FEW_VALUES, len(values):
        distinct, numbers = number_values(values, min(most, len(values)))
        if len(distinct):
            return distinct, numbers
    distinct, numbers = np.unique(values, return_inverse=True)  # their hashes collide
    return distinct, numbers.astype(np.int32)


def keyed(leaf: Leaf) -> Keyed:
    values, codes = cast(tuple[Any, Any], leaf)
    if isinstance(values, Strings):
        size = len(values.offsets) - 1
        parsed = size >= _WORTH_PARSING and (_as_numerals(values) or _as_template(values))
        if not parsed:
            return Keyed(Form(forms.STRINGS), values, None, codes, size, tally(codes, size + 1))
        numbers = np.arange(size, dtype=np.int32)
    else:
        distinct, numbers = numbered(values.view(f"i{values.itemsize}"))
        values = distinct.view(values.dtype)
        parsed = _as_decimals(values) if values.dtype.kind == "f" else (Form(), values, None)
    form, keys, misses = parsed
    misses = misses if misses is not None and misses.any() else None
    order = keys.argsort() if misses is None else np.lexsort((misses, keys))
    _renumber(numbers, order, np.empty(len(keys), np.int32))
    form, keys = _reduced(form, keys[order])
    misses, codes = misses if misses is None else misses[order], by_rows(numbers, codes)
    return Keyed(form, keys, misses, codes, len(keys), tally(codes, len(keys) + 1))


@kernel
def _renumber(numbers: Codes, order: Keys, ranks: Codes) -> None:
    """From 1, by their places in `order`."""
    for rank, number in enumerate(order):
        ranks[number] = rank + 1
    for index, number in enumerate(numbers):
        numbers[index] = lanes.load(ranks, number, 0)


def _reduced(form: Form, keys: Keys) -> tuple[Form, Keys]:
    """Without their origin and common step. Places among floats stay, to be floats again."""
    raw = form.kind in (forms.FLOAT32, forms.FLOAT64) and form.scale == BITS
    if raw or not len(keys) or int(keys[-1]) - int(keys[0]) >> 63:
        return form, keys
    origin, step, keys = int(keys[0]), common_step(keys), keys - keys[0]
    return form._replace(origin=origin, step=step), keys // step if step > 1 else keys


Parsed = tuple[Form, Keys, Keys | None]


def _as_decimals(values: Any) -> Parsed:
    narrow, places, wide = values.itemsize == 4, places_of(values), values.astype(np.float64)
    form, keys = Form(forms.FLOAT32 if narrow else forms.FLOAT64), np.empty(len(values), np.int64)
    scale, digits = _best_scale(wide[:: len(wide) // _SAMPLE + 1].copy(), narrow)
    if scale == BITS:
        return form, places, None
    _find_keys(wide, scale, digits, keys)
    points = places_of(floats.floats_of(keys, scale, digits, values.itemsize))
    return form._replace(scale=scale, digits=digits), keys, places - points


@kernel
def _find_keys(values: Any, scale: int, digits: int, keys: Keys) -> None:
    for index in range(len(values)):
        keys[index] = key_of(values[index], scale, digits)


@kernel(inline=False)
def _bits_saved(sample: Any, scale: int, digits: int, narrow: bool) -> tuple[int, int]:
    """Gives how many were missed too."""
    saved = missed = 0
    for value in sample:
        if value != 0 and abs(value) < np.inf:
            key = key_of(value, scale, digits)
            point = place_of(point_of(key, scale, digits), narrow)
            step = place_of(point_of(key + 1, scale, digits), narrow) - point
            miss = place_of(value, narrow) - point
            saved += bit_length(step) - 1 - (bit_length(abs(miss)) + 4 if miss else 0)
            missed += miss != 0
    return saved, missed


@kernel
def _best_scale(sample: Any, narrow: bool) -> tuple[int, int]:
    best, choice = len(sample) // 2, (BITS + 0, 0)
    for scale in range(PLACES, DIGITS + 1):
        most = floats.MAX_PLACES if scale == PLACES else floats.MAX_DIGITS
        for digits in range(scale - 1, most + 1):
            saved, missed = _bits_saved(sample, scale, digits, narrow)
            if saved > best and 2 * missed < len(sample):
                best, choice = saved, (scale, digits)
            if not missed and scale == PLACES and digits < 7:
                return choice
            if not missed:
                break
    return choice


def _as_template(strings: Strings) -> Parsed | None:
    """Strings of one length that differ only in their digits."""
    size = len(strings.offsets) - 1
    length = len(strings.data) // size
    if not 0 < length <= forms.LONGEST_PATTERN or (np.diff(strings.offsets) != length).any():
        return None
    rows = strings.data.reshape(size, length)
    least, most = rows.min(axis=0).astype(np.int64), rows.max(axis=0).astype(np.int64)
    varied = least < most
    # Whole digits keep differences of keys meaningful, and a digit below 6 is most likely of 60.
    most = np.where(varied, np.where(most == ZERO + 5, most, np.maximum(most, ZERO + 9)), most)
    if (least[varied] < ZERO).any() or (most[varied] > ZERO + 9).any() or varied.sum() > 18:
        return None
    least[varied] = ZERO
    keys = np.zeros(size, np.int64)
    for place in np.flatnonzero(varied).tolist():
        keys = keys * (most[place] - ZERO + 1) + (rows[:, place] - ZERO)
    return Form(forms.TEMPLATE, digits=length, pattern=least | most - least << 8), keys, None


def _as_numerals(strings: Strings) -> Parsed | None:
    first = strings.data[: strings.offsets[1]].tobytes()
    prefix = first.rstrip(b"0123456789.").removesuffix(b"-")
    if prefix == first or len(prefix) > forms.LONGEST_PATTERN - 2:
        return None
    keys, places, zeros = np.zeros((3, len(strings.offsets) - 1), np.int64)
    if not _parse(*strings, len(prefix), keys, places, zeros):
        return None
    most, fewest = int(places.max()), int(places.min())
    factors, pattern = 10 ** (most - places), np.array([most, fewest, *prefix], np.int64)
    if (abs(keys) > (2**63 - 1) // factors).any():
        return None
    keys, misses = keys * factors, np.minimum(zeros, places - fewest)
    printed = numerals.print_numerals(keys, misses, pattern)
    form = Form(forms.NUMERALS, digits=len(pattern), pattern=pattern)
    same = np.array_equal(printed.offsets, strings.offsets)
    return (form, keys, misses) if same and np.array_equal(printed.data, strings.data) else None


@kernel
def _parse(offsets: Keys, data: Any, prefix: int, keys: Keys, places: Keys, zeros: Keys) -> bool:
    """Leniently, since the result is printed and compared. Counts the `zeros` at each end."""
    for index in range(len(keys)):
        start, stop, key, point = offsets[index] + prefix, offsets[index + 1], 0, 0
        if not 0 < stop - start <= MAX_DECIMALS:
            return False
        for place in range(start + (data[start] == MINUS), stop):
            if data[place] == POINT:
                point = stop - place - 1
            elif ZERO <= data[place] <= ZERO + 9:
                key = 10 * key + int(np.int64(data[place])) - ZERO
                zeros[index] = zeros[index] + 1 if data[place] == ZERO else 0
            else:
                return False
        keys[index], places[index] = -key if data[start] == MINUS else key, point
    return True
