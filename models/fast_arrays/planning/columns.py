"""Chooses the stages for a column of integers or of floats' bits."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mixcode import kernel
from mixcode.models.arrays.v1.structure.grids import Grid, bits_of, mirror
from mixcode.models.fast_arrays.planning.keys import contract
from mixcode.models.fast_arrays.planning.planes import plan_plane
from mixcode.models.fast_arrays.v1 import maps, stages
from mixcode.models.fast_arrays.v1.engine.settings import HOLE
from mixcode.models.fast_arrays.v1.stages import Plan
from mixcode.models.fast_arrays.v1.syntax import Bits, Fields, Plane
from mixcode.models.survey.estimates import mean_length
from mixcode.models.survey.grids import quick_grid
from mixcode.models.survey.histogram import Histogram
from mixcode.models.survey.numbering import distances_back, number_values
from mixcode.models.survey.periods import find_period
from mixcode.models.survey.sampling import SAMPLE, places_in
from mixcode.models.survey.sentinels import far_fill
from mixcode.models.survey.steps import common_step, trend_lengths, wasted_bits_of

SHORT = 400  # values; a plane's tables and states would outweigh what they save
_LONG = 1 << 15  # values that repay a whole sample
_FEW_VALUES = 32  # too few to show whether they repeat
_FEW_PATCHES = 16  # one value in so many
_HIGHEST_ORDER = 7  # of differences
_SEARCHED = 3  # how deep in patches, tables and misses a structure is still looked for
_FLOAT32, _UPPER_HALF = 23, 20  # bits of a mantissa


@dataclass(frozen=True)
class Column:
    values: Bits
    shape: tuple[int, ...]
    depth: int = 0
    holes: bool = False  # it has keys, and HOLE is one
    haste: float = 0.0  # as `plan_plane` takes it

    def sample(self) -> Bits:
        count = len(self.values)
        return self.values[places_in(count, SAMPLE if count > _LONG or self.depth else SAMPLE // 2)]


Planning = Callable[[Column], Plan]


def _plan(kind: int, values: Bits, *fields: int, members: tuple[Plan, ...] = ()) -> Plan:
    return Plan(np.array([kind, *fields], np.int64), values, members)


def _listed(values: Bits) -> Plan:
    wide = values.astype(np.int64)
    origin = np.sort(wide).item(len(wide) // 2)
    apart, chained = mean_length(wide - origin), mean_length(np.diff(wide))
    if not apart:
        return _plan(stages.CONSTANT, values, origin)
    usual = min(round(min(apart, chained) + 0.3), 64)
    return _plan(stages.LISTED, values, origin, chained < apart, usual)


def _patched(column: Column, plan: Plan, gaps: Plane, patches: Bits) -> Plan:
    if not len(gaps):
        return plan
    lists = (plan_integers(Column(each, each.shape, column.depth + 1)) for each in (gaps, patches))
    return _plan(stages.PATCHED, column.values, len(gaps), members=(plan, *lists))


def _mended(column: Column, plan: Plan, left: Bits) -> Plan:
    """With a patch wherever the plan leaves something over."""
    places = np.flatnonzero(left)
    return _patched(column, plan, (np.diff(places, prepend=-1) - 1).astype(np.int32), left[places])


def _nearly_constant(column: Column, sample: Histogram) -> Plan | None:
    usual = _common(sample, 127 / 128) if len(sample) <= 1 + SAMPLE // 128 else None
    if usual is None or 64 * np.count_nonzero(column.values != usual) > len(column.values):
        return None
    return _mended(column, _plan(stages.CONSTANT, column.values, usual), column.values - usual)


def _common(sample: Histogram, share: float, among: Any = True) -> int | None:
    """The commonest of the chosen values, if it has this share of them."""
    counts = sample.counts * among
    at = counts.argmax()
    return sample.values.item(at) if counts.item(at) >= max(share * int(counts.sum()), 1) else None


def plan_periodic(column: Column, plan_list: Planning) -> Plan | None:
    """For values that come round again, as those of a tiled or broadcast array do."""
    values = column.values
    period = len(values) > SHORT and find_period(values)
    if not period:
        return None
    distances = np.zeros(len(values), np.int32)
    distances[period:] = (values[period:] == values[:-period]) * period
    news, rows = values[distances == 0], column.shape[1:]
    whole = len(news) == period and period % math.prod(rows) == 0
    shape = (period // math.prod(rows), *rows) if whole else news.shape
    steps = np.diff(distances, prepend=np.int32(0))
    sparse = _mended(Column(steps, steps.shape), _plan(stages.CONSTANT, steps, 0), steps)
    members = plan_list(Column(news, shape)), _plan(stages.SUMMED, distances, 0, members=(sparse,))
    return _plan(stages.REPEATED, values, len(news), members=members)


def _plainly(column: Column) -> Plan:
    """What holds any column."""
    if len(column.values) <= SHORT:
        return _listed(column.values)
    if column.values.itemsize == 4:
        return plan_plane(column.values, column.shape, column.holes, column.haste)
    return _plan(stages.STORED, column.values)


def _mapped(
    column: Column,
    mapping: tuple[int, ...],
    fill: int | None,
    share: int,
    plan_keys: Planning = _plainly,
    with_misses: bool = False,
) -> Plan | None:
    """By a map's kind and numbers. None if more than one value in `share` needs a patch."""
    values, count = column.values, len(column.values)
    fields = np.array([stages.MAPPED, *mapping, 1 if fill is None else 2, fill or 0, 0], np.int64)
    keys, misses = np.empty(count, np.int32), np.empty(count * with_misses, np.int32)
    gaps, patches = np.empty(count // share, np.int32), np.empty(count // share, values.dtype)
    if (patched := contract(fields, values, keys, misses, gaps, patches)) < 0:
        return None
    holes, missed = bool(fields.item(5)), fields.item(7)
    members = [plan_keys(Column(keys, column.shape, column.depth, holes, column.haste))]
    if missed:
        shape = (missed,) if holes else column.shape
        members.append(plan_integers(Column(misses[:missed], shape, column.depth + 1)))
    return _patched(column, Plan(fields, values, tuple(members)), gaps[:patched], patches[:patched])


@kernel
def _distinct_if_apart(values: Bits, counts: Fields, total: int, step: int) -> float:
    """Chao's estimate, from a sample, of the distinct values. 0 if they are too many or dense."""
    once = twice = size = most = wide = 0
    for count in counts:
        once, twice = once + (count == 1), twice + (count == 2)
        size, most = size + count, max(most, count)
    estimate = len(values) + once * (once - 1) / (2 * twice + 2)
    others = size - most * (len(values) > _FEW_VALUES)
    if others <= len(values) or estimate > total * others / size / 2.5:
        return 0.0
    for at in range(1, len(values)):
        wide += (float(values[at]) - float(values[at - 1])) * len(values) >= 3 * estimate * step
    return estimate if 2 * wide >= len(values) - 1 else 0.0


def _by_repeats(
    column: Column, sample: Histogram, step: int, fill: int | None, floats: bool
) -> Plan | None:
    """By ranks in a table of the values, or by distances back to them, if they are far apart.
    Both are slow, and holes do as well where only one value repeats."""
    values, count = column.values, len(column.values)
    if not (estimate := _distinct_if_apart(sample.values, sample.counts, count, step)):
        return None
    plan_list = plan_floats if floats else plan_integers
    distinct, numbers = number_values(values, int(min(8 * estimate + 256, count / 2.5)))
    if not len(distinct):
        return None
    order = np.argsort(mirror(distinct.astype(np.int64), values.itemsize) if floats else distinct)
    ranks = np.empty(len(order), np.int32)
    ranks[order] = np.arange(len(order))
    if len(distinct) * 16 > count:
        distances, places = distances_back(numbers, len(distinct)), places_in(count, 256, 1)
        steps = ranks[numbers[places]] - ranks[numbers[places - 1]]
        if mean_length(distances[places]) + len(distinct) / count * 4 < mean_length(steps):
            news = plan_list(Column(distinct, distinct.shape, _SEARCHED - 1))
            members = news, plan_plane(distances, column.shape, haste=column.haste)
            return _plan(stages.REPEATED, values, len(distinct), members=members)
    table = distinct[order]
    if fill is not None:
        ranks[distinct == fill], table[table == fill] = HOLE, table[len(table) // 2 - 1]
    maps.expand(np.array([0, maps.TABLE, 0, 0, 0, 0, 0, 0]), numbers, ranks, ranks[:0], numbers)
    entries = plan_list(Column(table, table.shape, _SEARCHED - 1))
    members = entries, plan_plane(numbers, column.shape, fill is not None, column.haste)
    fields = maps.TABLE, len(table), 0, 0, fill is not None, fill or 0, 0
    return _plan(stages.MAPPED, values, *fields, members=members)


def _trend_length(values: Bits) -> float:
    """That of the shortest differences."""
    places = places_in(len(values), 128, _HIGHEST_ORDER)
    *lengths, last = trend_lengths(values, places, _HIGHEST_ORDER, 1.0)
    return last if last < lengths[-1] - 1 else lengths[-1]


def _wide_integers(column: Column, origin: int, span: int, fill: int | None) -> Plan | None:
    """Those that span more than a plane holds: as differences, or as upper and lower bits."""
    values, length = column.values, _trend_length(column.values)
    # Where values often stand, most steps are the fill, and a second difference would spoil them.
    shorter = length + 2 < min(mean_length(column.sample() - at) for at in (origin, fill or 0))
    if shorter and length < 34 and column.depth < _HIGHEST_ORDER + _SEARCHED:
        steps = np.diff(values, prepend=values[:1])
        steps[0] = steps[1]
        member = plan_integers(Column(steps, column.shape, column.depth + 1), differenced=True)
        return _plan(stages.SUMMED, values, (values[:1] - steps[:1]).item(), members=(member,))
    step = 1 << (32 if length > 36 else min(max(span.bit_length() - 28, 1), 32))
    return _mapped(column, (maps.SCALED, origin, step, 0), fill, 2, with_misses=True)


def _usual_step(ordered: Bits) -> int:
    """That of the middle values and of some from all over, so that a few may be off it."""
    middle, stride = max(len(ordered) // 2 - 16, 0), len(ordered) // 16
    some = ordered[middle : len(ordered) // 2 + 16], ordered[stride :: stride + 1][:14]
    step = common_step(np.concatenate(some))
    return step if step < 2**62 else 1


def plan_integers(column: Column, differenced: bool = False) -> Plan:
    values = column.values
    if len(values) <= SHORT or (column.depth > _SEARCHED and not differenced):
        return _plainly(column)
    sample = Histogram.of(column.sample())
    if plan := _nearly_constant(column, sample):
        return plan
    holed = column.holes and sample.values[0] == HOLE and len(sample) > 1
    at = 0 if holed else far_fill(sample.values, sample.counts)
    fill = None if at is None else sample.values.item(at)
    kept = sample.values if at is None else np.delete(sample.values, at)
    origin = kept.item(len(kept) // 2)
    trimmed = len(kept) // 64
    span = kept.item(-1 - trimmed) - kept.item(trimmed)
    step = _usual_step(kept)
    if column.depth < _SEARCHED - 1 and len(sample) > 2:
        plan = _by_repeats(column, sample, step, fill, floats=False)
    unfit = step > 1 or values.itemsize == 8 or not (holed or fill is None)
    if not plan and unfit and span < step << 30:
        plan = _mapped(column, (maps.SCALED, origin, step, 0), fill, _FEW_PATCHES)
        if not plan and span < 1 << 30:
            plan = _mapped(column, (maps.SCALED, origin, 1, 0), fill, 4)
    if not plan and values.itemsize == 8:
        plan = _wide_integers(column, origin, span, fill or _common(sample, 1 / 16))
    return plan or _plainly(column)


def _on_grid(
    column: Column, grid: Grid, reals: Bits, fill: int | None, share: int, misses: bool = False
) -> Plan | None:
    step, divisor, origin = np.array([grid.step, grid.divisor, grid.origin]).view(np.int64).tolist()
    values, numbers = column.values, (step ^ maps.ONE, divisor ^ maps.ONE, origin)
    reach = max(abs(float(end) - grid.origin) for end in (reals.min(), reals.max()))
    if reach * grid.divisor / grid.step <= 2**30:  # its indices may lie on a coarser grid
        return _mapped(column, (maps.GRID, *numbers), fill, share, plan_integers, misses)
    if reals.itemsize == 4 or misses:
        return None
    indices = grid.indices(values.view(np.float64))  # beyond a plane's range
    left = values - bits_of(grid.points(indices, np.dtype(np.float64)))
    if share * np.count_nonzero(left) > len(values):
        return None
    member = plan_integers(replace(column, values=indices))
    return _mended(column, _plan(stages.GRIDDED, values, *numbers, members=(member,)), left)


def _in_binary(column: Column, sample: Bits, fill: int | None, mantissa: int) -> Plan:
    """A column of 32 bits. Values that pass through zero are predicted in fixed point."""
    share = 2 if fill in (0, HOLE) else _FEW_PATCHES  # either zero may stand for both
    wasted = wasted_bits_of(sample, mantissa)
    octaves = np.sort(sample & 2**31 - 1) >> mantissa
    top, usual = octaves.item(-1 - len(sample) // 256), octaves.item(len(sample) // 4)
    negative, digits, plan = np.count_nonzero(sample < 0), mantissa - wasted, None
    both_signs = 64 * min(negative, len(sample) - negative) > len(sample)
    if both_signs and top - usual < digits - 5 < top - 5:
        plan = _mapped(column, (maps.FIXED, mantissa, wasted, top - digits - 127), fill, share)
    for step in (1 << wasted, 1):
        plan = plan or _mapped(column, (maps.ORDERED, 0, step, 0), fill, share)
    return plan or _plainly(column)


def _upper_halves(column: Column) -> Plan:
    sample = column.sample()
    sample = np.append(sample[sample != HOLE], np.int32(0))
    return _in_binary(column, sample, HOLE if column.holes else None, _UPPER_HALF)


def _float_fill(sample: Histogram, reals: np.ndarray) -> tuple[int | None, np.ndarray]:
    """The value to take out, if any: one that is not finite, or far from the rest. And which of
    the sample's values are left."""
    kept = np.isfinite(reals)
    if kept.all():
        order = reals.argsort(kind="stable")
        if (at := far_fill(reals[order], sample.counts[order])) is None:
            return None, kept
        kept[order[at]] = False
    return _common(sample, 0, ~kept), kept


def _singles(keys: Column) -> Plan:
    return plan_floats(replace(keys, holes=False))


def plan_rounded(column: Column, step: float) -> Plan:
    """For floats that were rounded to multiples of a step, but for fills and the largest."""
    sample = Histogram.of(column.sample())
    if plan := _nearly_constant(column, sample):
        return plan
    indices = sample.values.view(f"f{column.values.itemsize}") / np.float64(step)
    off = (indices != np.rint(indices)) | ~(np.abs(indices) < 2**30)
    if 4 * np.count_nonzero(off) < len(sample) + 4:
        mapping = maps.GRID, np.float64(step).view(np.int64).item() ^ maps.ONE, 0, 0
        plan = _mapped(column, mapping, _common(sample, 0, off), 128)
    return plan or plan_floats(column, Grid(step))


def plan_floats(column: Column, likely: Grid | None = None) -> Plan:
    values, dtype = column.values, np.dtype(f"f{column.values.itemsize}")
    sample = Histogram.of(column.sample())
    if plan := _nearly_constant(column, sample):
        return plan
    fill, kept = _float_fill(sample, sample.values.view(dtype))
    bits = sample.values[kept]
    reals = bits.view(dtype)
    if len(reals) < 3 or len(values) < 16:
        return plan_integers(column)
    narrow = values.itemsize == 8 and (reals.astype(np.float32) == reals).all()
    if narrow and (plan := _mapped(column, (maps.WIDENED, 0, 0, 0), None, _FEW_PATCHES, _singles)):
        return plan
    wasted = wasted_bits_of(bits, np.finfo(dtype).nmant)
    spare = 1 << wasted
    if _usual_step(bits) > 2 * spare:  # as in one binade of a quantizer
        return plan_integers(column)
    grid = likely or quick_grid(reals, wasted)
    if grid and (plan := _on_grid(column, grid, reals, fill, 64)):
        return plan
    searched = len(values) > SHORT and column.depth < _SEARCHED - 1
    if searched and (plan := _by_repeats(column, sample, spare, fill, floats=True)):
        return plan
    if grid:
        plan = _on_grid(column, grid, reals, fill, 8)
        plan = plan or _on_grid(column, grid, reals, fill, _FEW_PATCHES, misses=True)
    fill = _common(sample, 1 / 64, kept) if fill is None else fill  # such as zero, or a limit
    return plan or _without_structure(column, bits, fill)


def _without_structure(column: Column, sample: Bits, fill: int | None) -> Plan:
    values = column.values
    if len(values) <= SHORT:
        return _plainly(column)
    if values.itemsize == 4:
        return _in_binary(column, sample, fill, _FLOAT32)
    if fill is None and _trend_length(values) < 34:
        return plan_integers(column)
    halves = maps.SCALED, 1 << 31, 1 << 32, 0
    return _mapped(column, halves, fill, 1, _upper_halves, with_misses=True) or _plainly(column)
