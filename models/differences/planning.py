"""The writer: each field's method, going by an excerpt, and the scales of the differences."""

import numpy as np

from mixcode import Channel
from mixcode.models.arrays.tolerance import Tolerance
from mixcode.models.differences.v1 import DENSITY, DIFFERENCES, Differences, fields, raw
from mixcode.models.survey.trials import Code, coded_bits
from mixcode.models.tensors.planning import Trials, round_array, write_two_part
from mixcode.models.tensors.v1 import Values, widened

_EXCERPT, _BANDS = 1 << 14, 4
_FEW = 64  # changes need no trial if so many times more values differ from their neighbours
_SURE = 0.8  # of the length alone
_BFLOAT16 = 7  # bits of its fraction
_LONG_LINE = 64  # values that pay for a scale
_LOGISTIC = 0.71  # its scale, as a share of the mean difference


class DifferenceWriter(Differences):
    def __init__(self, channel: Channel, trials: Trials | None) -> None:
        """Without trials it is hasty, for an estimate."""
        self.channel, self._write = channel, trials.write if trials else write_two_part

    def alone(self, values: Values) -> None:
        self._write(self.channel, values)

    def scales(self, new: Values, old: Values, fraction: int) -> Values:
        new, old = (widened(each) if fraction == _BFLOAT16 else each for each in (new, old))
        moves = abs(np.subtract(new, old, dtype=np.result_type(new, np.float32)))
        some = moves.ravel()[:: moves.size >> 12 | 1]
        usual = np.quantile(some, 0.9) if len(some := some[(some > 0) & (some < np.inf)]) else 1
        moves = np.fmin(moves / usual, 16)  # so that outliers count for little
        rows = moves.mean(1 if moves.shape[1] >= _LONG_LINE else None, keepdims=True) + 2**-30
        columns = (moves / rows).mean(0 if len(moves) >= _LONG_LINE else None) + 2**-30
        level = np.log2(usual) + np.log2(_LOGISTIC) + np.finfo(new.dtype).maxexp - 1
        octaves = np.log2(rows) + level, np.log2(columns)
        return np.array(np.rint(4 * np.concatenate([*map(np.resize, octaves, new.shape)])), "i2")


def has_few_changes(new: Values, old: Values) -> bool:
    flat = raw(new).ravel()
    return bool(_FEW * np.sum(flat != raw(old).ravel()) <= np.sum(flat[1:] != flat[:-1]))


def plan_methods(new: Values, old: Values, trials: Trials, alone: Code) -> list[int]:
    """None where the code `alone` is shorter. Excerpts decide, unless they leave a doubt."""
    if has_few_changes(new, old):
        return [DIFFERENCES for _ in fields(new)]
    excerpts = _excerpt(new), _excerpt(old)
    methods = list(map(_best_method, *map(fields, excerpts)))
    if not any(methods):
        return []
    share = _bits(*excerpts, methods, trials) / (coded_bits(alone, excerpts[0]) + 1)
    if _SURE < share < 1:
        share = _bits(new, old, methods, trials) / (coded_bits(alone, new) + 1)
    return methods if share < 1 else []


def write_given(
    channel: Channel, new: Values, old: Values, bounds: Tolerance, level: int, alone: Code
) -> bool:
    """Tells whether the old array was of use. If not, the new one is yet to be coded."""
    values, trials = raw(new).copy().view(new.dtype), Trials(level)
    if bounds.lossy:
        round_array(values, bounds)
        if has_few_changes(new, old):  # the others then cost nothing, if they stay exact
            np.copyto(raw(values), raw(old), where=raw(new) == raw(old))
    if channel.low_bits(bool(methods := plan_methods(values, old, trials, alone)), 1):
        DifferenceWriter(channel, trials).code(values, old, methods)
        raw(new)[...] = raw(values)
    return bool(methods)


def _best_method(new: Values, old: Values) -> int:
    fractions = [np.finfo(new.dtype).nmant] if new.dtype.kind == "f" else []
    fractions += [_BFLOAT16] * (fractions == [10])
    methods = [*range(DENSITY), *(DENSITY + each for each in fractions)]
    return min(methods, key=lambda method: _bits(new, old, [method]))


def _bits(new: Values, old: Values, methods: list[int], trials: Trials | None = None) -> int:
    return coded_bits(lambda to, own: DifferenceWriter(to, trials).code(own, old, methods), new)


def _excerpt(values: Values) -> Values:
    """A few bands of each long axis, so that values keep their neighbours."""
    shape = list((values := np.atleast_1d(values.squeeze())).shape)
    while np.prod(shape) > max(8 * _EXCERPT // max(values.itemsize, 8), 1):
        shape[np.argmax(shape)] //= 2
    for axis, (length, whole) in enumerate(zip(shape, values.shape, strict=True)):
        bands = min(length // 16 + 1, _BANDS)
        skips = (2 * (np.arange(length) * bands // length) + 1) * (whole - length) // (2 * bands)
        values = values.take(np.arange(length) + skips, axis)
    return values
