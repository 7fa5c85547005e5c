"""Finds the values that are better taken out of a plane than predicted in it."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from mixcode.models.arrays import survey
from mixcode.models.arrays.engine.centre import Floats
from mixcode.models.arrays.engine.recall import Keys
from mixcode.models.arrays.frame import Flags, Frame
from mixcode.models.arrays.survey import Census

MOST_SENTINELS = 8


def find_sentinels(census: Census) -> NDArray[Any]:
    """Values that stand for "missing": much repeated and apart, or very far from the rest."""
    if len(census) < 3:
        return census.values[:0]
    values, counts = census.values.astype(np.float64), census.counts
    gaps = np.diff(values)
    usual, last = survey.middle(gaps[:: len(gaps) // survey.SAMPLE + 1]), len(gaps) - 1
    often, room = repeated_values(census)
    beside = np.maximum(counts[abs(often - 1)], counts[last + 1 - abs(last - often)])
    apart = often[(room / 8 > usual) & ((counts[often] > 2 * beside) | (room / 64 > usual))]
    return census.values[np.union1d(apart[:MOST_SENTINELS], _outlying(values, gaps))]


def repeated_values(census: Census) -> tuple[Keys, Floats]:
    """The ranks of much repeated values, commonest first, and each one's distance to the next."""
    counts = census.counts
    # The commonest may be the padding of a chunk that is still filling.
    often = np.flatnonzero(counts >= max(3, (counts.sum() - counts.max()) // 1000))
    often = often[np.argsort(-counts[often], kind="stable")]
    own, below, above = (
        census.values.take(often + step, mode="wrap").astype(np.float64) for step in (0, -1, 1)
    )
    return often, np.minimum(np.abs(own - below), np.abs(above - own))


def _outlying(values: Floats, gaps: Floats) -> Keys:
    """The few values at either end that are further from the rest than twice its width."""
    most = min(MOST_SENTINELS // 2, (len(values) - 1) // 3)
    width = values[-1 - most] - values[most]
    low = max((at + 1 for at in range(most) if gaps[at] > 2 * width), default=0)
    high = max((at + 1 for at in range(most) if gaps[-1 - at] > 2 * width), default=0)
    return np.concatenate((np.arange(low), np.arange(len(values) - high, len(values))))


def _backgrounds(census: Census) -> NDArray[Any]:
    """Common values that tower over the next ones in order, as zeros or a clipped limit do."""
    counts = census.counts
    common = np.flatnonzero(counts > counts.sum() // 20).tolist() if len(census) > 64 else []
    towers = [at for at in common if 17 * counts[at] > 16 * counts[max(at - 2, 0) : at + 3].sum()]
    return census.values[towers]


def _are_quantities(values: NDArray[Any], rest: Frame, distinct: int) -> bool:
    """Labels are not, and would only lose their contexts to holes."""
    if 3 * distinct > rest.count or values.dtype.kind == "f":
        return True
    patch = survey.patches(values, rest)
    return survey.roughness(patch) + 1 < survey.mean_length(patch[0] - survey.middle(patch[0]))


def _spikes(values: NDArray[Any], frame: Frame, census: Census) -> Flags | None:
    """Lone values of every size, far beyond a band that holds the rest."""
    below = np.cumsum(census.counts)
    low, high = census.values[np.searchsorted(below, [below[-1] // 16, below[-1] * 15 // 16])]
    middle, width = float(low) / 2 + float(high) / 2, float(high) - float(low)
    extreme = max(float(census.values[-1]) - middle, middle - float(census.values[0]))
    if not 0 < 64 * width < extreme:
        return None
    distances = np.abs(values.astype(np.float64) - middle)
    spikes = distances > 64 * width
    count, nearer = (
        np.count_nonzero(frame.present(each)) for each in (spikes, distances > 2 * width)
    )
    lone = 4 * np.count_nonzero(spikes[1:] & spikes[:-1]) < count
    return spikes if lone and nearer < 1.5 * count and 512 * count > frame.count else None


def find_holes(values: NDArray[Any], frame: Frame, census: Census) -> Flags | None:
    if not frame.may_nest or len(census) <= 16 or frame.count < 64:
        return None
    fills = np.union1d(find_sentinels(census), _backgrounds(census))
    counts = census.counts[np.searchsorted(census.values, fills)]
    fills, counts = (each[counts * len(census) > 8 * frame.count] for each in (fills, counts))
    if 256 * counts.sum() <= frame.count:
        return _spikes(values, frame, census)
    holes = np.isin(values, fills)
    return holes if _are_quantities(values, frame.without(holes), len(census)) else None
