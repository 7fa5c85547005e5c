"""Finds a surface that nearly gives a plane's keys, and estimates what it costs."""

import math

import numpy as np

from mixcode import kernel
from mixcode.models.arrays.planning.lossy.rounding import Dropped
from mixcode.models.arrays.v1.domain import Domain, median
from mixcode.models.arrays.v1.methods.knots import HIGHEST_ORDER, MAX_FRACTION_BITS, Axis, Surface
from mixcode.models.arrays.v1.types import Flags, Floats, Keys
from mixcode.models.survey.estimates import mean_length
from mixcode.models.survey.histogram import Histogram
from mixcode.models.survey.sampling import sample_places
from mixcode.models.survey.selection import add_multiple

SHORTEST = 4096  # of the planes that are worth the search
LARGEST = 1 << 36  # of keys, which leaves bits for the knots' fractions
_CYCLE = 120  # which each factor of enlargement divides
_FACTORS = 8, 6, 5, 4, 3, 2
_MISS_BITS = 2.6  # a value, for each step of a surface's usual error
_KNOT_BITS = 8
_ROUNDING = 2.1  # a little over the mean size of fourth differences of rounding errors

Priced = tuple[Surface | None, float]  # with about its bits


def find_surface(keys: Keys, domain: Domain, dropped: Dropped | None) -> Priced:
    """`dropped` is what rounding took from each key, if that is known."""
    places = sample_places(domain, 384)
    if domain.mask is not None:
        keys, dropped = _bridged(keys, dropped, domain.mask, domain.shape[-1])
    lines = [_Lines(keys, dropped, domain.shape, axis, places) for axis in range(len(domain.shape))]
    enlarged = tuple(each.enlargement() for each in lines)
    if any(axis.spacing > 1 for axis in enlarged):
        surface: Surface | None = Surface(enlarged, 0, 0, _subsampled(keys, enlarged))
    else:
        varied = mean_length(keys[places] - median(keys[places])) > 1.5
        surface = _smooth_fit(keys, dropped, lines) if varied else None
    return surface, _bits(surface, keys) if surface else math.inf


def _unrounded(keys: Keys, dropped: Dropped | None, at: Keys | slice = np.s_[:]) -> Floats:
    return keys[at].astype(np.float64) + (dropped(at) if dropped else 0.0)


def _bridged(
    keys: Keys, dropped: Dropped | None, mask: Flags, row: int
) -> tuple[Keys, Dropped | None]:
    """With a straight line across each masked stretch, or on to the end of its row."""
    holes, places = np.flatnonzero(mask), np.flatnonzero(~mask)
    values = _unrounded(keys, dropped)
    nexts = np.searchsorted(places, holes).clip(1, len(places) - 1)
    starts = holes - holes % row
    nexts += np.subtract(places[nexts - 1] < starts, places[nexts] >= starts + row, dtype=np.int64)
    nexts = nexts.clip(1, len(places) - 1)
    before, after = places[nexts - 1], places[nexts]
    line = values[before] + (values[after] - values[before]) * (holes - before) / (after - before)
    keys = keys.copy()
    keys[holes] = np.rint(line.clip(-(2.0**37), 2.0**37))
    values[holes] = line
    return keys, None if dropped is None else (values - keys).__getitem__


class _Lines:
    """Sampled runs along one axis."""

    def __init__(
        self, keys: Keys, dropped: Dropped | None, shape: tuple[int, ...], axis: int, places: Keys
    ) -> None:
        self.keys, self.dropped, self.length = keys, dropped, shape[axis]
        self.stride = math.prod(shape[axis + 1 :])
        self.positions = places // self.stride % self.length
        self.starts = places - self.positions * self.stride

    def _runs(self, count: int, lag: int) -> tuple[Keys, Keys]:
        """Where each starts on the axis, and in a row for each step its places."""
        firsts = self.positions % (self.length - (count - 1) * lag)
        return firsts, self.starts + (firsts + lag * np.arange(count)[:, None]) * self.stride

    def bends(self) -> tuple[Keys, Keys]:
        """Positions, and the sizes of second differences there."""
        firsts, places = self._runs(3, 1)
        before, here, after = self.keys[places]
        return firsts + 1, np.abs(before + after - 2 * here)

    def enlargement(self) -> Axis:
        """Lines that were interpolated are straight, but for rounding, between their knots."""
        if self.length < 32:
            return Axis(self.length)
        positions, bends = self.bends()
        bent = positions[bends > 1] % _CYCLE
        if 48 <= len(bent) < 0.55 * len(positions):
            counts = np.bincount(bent, minlength=_CYCLE)
            for factor in _FACTORS:
                phases = counts.reshape(-1, factor).sum(axis=0)
                if phases.max() > 0.8 * len(bent):
                    return Axis(self.length, factor, -int(phases.argmax()) % factor)
        return Axis(self.length)

    def error(self, spacing: int) -> float:
        """About that of a cubic surface with knots this far apart, in steps."""
        _, places = self._runs(5, min(spacing // 2, (self.length - 1) // 4))
        runs = _unrounded(self.keys, self.dropped, places)
        size = math.fsum(np.abs(np.diff(runs, 4, axis=0)[0]).tolist()) / runs.shape[1]
        return max(size - _ROUNDING * (self.dropped is None), 0.0) / 24

    def cubic(self, spacing: int) -> Axis:
        """Even intervals that are at most this long, and overhang both ends alike."""
        intervals = -(-self.length // spacing)
        spacing = -(-self.length // intervals)
        return Axis(self.length, spacing, -self.length % spacing // 2, cubic=True)


def _subsampled(keys: Keys, axes: tuple[Axis, ...]) -> Keys:
    """Knots beyond the ends continue the lines."""
    knots = keys.reshape([axis.length for axis in axes])
    for number, axis in enumerate(axes):
        positions = np.arange(axis.knots) * axis.spacing - axis.phase
        inside = np.clip(positions, 0, axis.length - 1)
        knots = 2 * knots.take(inside, number) - knots.take(2 * inside - positions, number)
    return knots


def _share(axes: list[Axis]) -> float:
    """Knots to a place."""
    return math.prod(axis.knots / axis.length for axis in axes)


def _spaced(lines: list[_Lines]) -> tuple[list[Axis], float]:
    """Doubles each axis's spacing for as long as the knots saved outweigh the error."""
    axes, errors = [Axis(each.length) for each in lines], [0.0] * len(lines)

    growing, spacing = [number for number, each in enumerate(lines) if each.length >= 16], 4
    while growing:
        for number in list(growing):
            wider, error = lines[number].cubic(spacing), lines[number].error(spacing)
            saved = _share(axes) * (1 - wider.knots / axes[number].knots)
            if error < 0.05 and _KNOT_BITS * saved > _MISS_BITS * (error - errors[number]):
                axes[number], errors[number] = wider, error
            else:
                growing.remove(number)
        spacing *= 2
    return axes, math.fsum(errors)


def _smooth_fit(keys: Keys, dropped: Dropped | None, lines: list[_Lines]) -> Surface | None:
    axes, error = _spaced(lines)
    share = _share(axes)
    if share > 1 / 16:
        return None
    error += 0.25 * math.sqrt(share) * (dropped is None)
    long_lines = (each for each in lines if each.length > 2)
    bending = min(np.count_nonzero(each.bends()[1]) / len(each.starts) for each in long_lines)
    if _KNOT_BITS * share + _MISS_BITS * error > 0.7 * bending:  # about what others take
        return None
    fitted = _fitted(_unrounded(keys, dropped), axes)
    precision = max(share * 4, error)
    fraction_bits = min(max(1 - math.frexp(precision)[1], 0), MAX_FRACTION_BITS)
    knots = np.rint(np.clip(fitted, -(2.0**37), 2.0**37) * (1 << fraction_bits)).astype(np.int64)
    return Surface(tuple(axes), fraction_bits, *_differenced(knots))


def _differenced(knots: Keys) -> tuple[int, Keys]:
    """The order whose differences are shortest, and those."""
    orders = [knots]
    for _ in range(HIGHEST_ORDER):
        for number in range(knots.ndim):
            knots = np.diff(knots, axis=number, prepend=0)
        orders.append(knots)
    return min(enumerate(orders), key=lambda each: mean_length(each[1]))


def _fitted(values: Floats, axes: list[Axis]) -> Floats:
    """By least squares, which on a grid can be done an axis at a time."""
    values = values.reshape([axis.length for axis in axes])
    for number, axis in enumerate(axes):
        if axis.spacing > 1:
            lines = np.ascontiguousarray(np.moveaxis(values, number, 0))
            firsts, weights = axis.basis()
            knots, band = np.zeros((axis.knots, lines[0].size)), np.zeros((axis.knots, 4))
            _add_moments(lines.reshape(axis.length, -1), firsts, np.array(weights), band, knots)
            _solve(band, knots)
            values = np.moveaxis(knots.reshape(-1, *lines.shape[1:]), 0, number)
    return values


@kernel
def _add_moments(lines: Floats, firsts: Keys, weights: Floats, band: Floats, sums: Floats) -> None:
    """`band` holds the normal equations from the diagonal rightwards."""
    for place in range(len(lines)):
        for step in range(4):
            knot, weight = firsts[place] + step, weights[step, place]
            for other in range(step, 4):
                band[knot, other - step] += weight * weights[other, place]
            add_multiple(sums[knot], weight, lines[place])


@kernel
def _solve(band: Floats, sums: Floats) -> None:
    """Gaussian elimination, which leaves the knots in `sums`."""
    count = len(band)
    for knot in range(count):
        band[knot, 0] = max(band[knot, 0], 2.0**-40)
        for step in range(1, min(4, count - knot)):
            share = band[knot, step] / band[knot, 0]
            add_multiple(band[knot + step][: 4 - step], -share, band[knot][step:])
            add_multiple(sums[knot + step], -share, sums[knot])
    for knot in range(count - 1, -1, -1):
        for line in range(sums.shape[1]):
            for step in range(1, min(4, count - knot)):
                sums[knot, line] -= band[knot, step] * sums[knot + step, line]
            sums[knot, line] /= band[knot, 0]


def _bits(surface: Surface, keys: Keys) -> float:
    nearest, sides, margins = surface.rounded()
    misses = (keys - nearest) * sides
    far = misses[(misses < 0) | (misses > 1)]
    contexts = margins.astype(np.int64)
    kinds = Histogram.of(4 * contexts + np.clip(misses, -1, 2) + 1).entropy()
    bits = kinds - Histogram.of(contexts).entropy() + len(far) * mean_length(far)
    knots = surface.differences
    each = min(mean_length(knots), mean_length(np.diff(knots.ravel()))) + 1
    return bits + each * knots.size + 200
