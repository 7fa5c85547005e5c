"""Finds the values that may stand for "missing", in a histogram of finite values.

Rounding must keep these, so a value that is missed here is a wrong result. Each planner also takes
them out of its planes, where a miss only costs bits.
"""

import numpy as np

from mixcode.models.arrays.v1.domain import median
from mixcode.models.arrays.v1.types import Floats, Keys
from mixcode.models.survey.histogram import Histogram
from mixcode.models.survey.sampling import SAMPLE

MAX_SENTINELS = 8
APART = 8  # usual gaps, between a sentinel and the next value
_AROUND = np.array([[-1], [0], [1]])


def often_from(total: int, commonest: int) -> int:
    """The least count of a much repeated value. The commonest may be a chunk's padding."""
    return max(3, (total - commonest) // 1000)


def repeated_values(histogram: Histogram) -> tuple[Keys, Floats]:
    """The ranks of much repeated values, commonest first, and each one's distance to the next."""
    counts = histogram.counts
    often = np.flatnonzero(counts >= often_from(counts.sum(), counts.max()))
    if not len(often):
        return often, np.empty(0)
    often = often[np.argsort(-counts[often], kind="stable")]
    below, own, above = histogram.values.take(often + _AROUND, mode="wrap").astype(np.float64)
    return often, np.minimum(np.abs(own - below), np.abs(above - own))


def _outlying(ordered: np.ndarray, most: int, widths: float, margin: float = 0.0) -> list[int]:
    """The ranks of up to `most` at each end, that lie so many widths of the rest away from it."""
    low, high = ordered[: most + 1].tolist(), ordered[: -most - 2 : -1].tolist()
    least, ranks = widths * (high[most] - low[most] + margin), set[int]()
    for count in range(1, most + 1):
        if low[count] - low[count - 1] > least:
            ranks.update(range(count))
        if high[count - 1] - high[count] > least:
            ranks.update(range(len(ordered) - count, len(ordered)))
    return sorted(ranks)


def find_sentinels(histogram: Histogram) -> np.ndarray:
    """Those that are much repeated and apart, or very far from the rest."""
    if len(histogram) < 3:
        return histogram.values[:0]
    values, counts = histogram.values.astype(np.float64), histogram.counts
    gaps = np.diff(values)
    usual, last = median(gaps[:: len(gaps) // SAMPLE + 1]), len(gaps) - 1
    often, clearance = repeated_values(histogram)
    beside = np.maximum(counts[abs(often - 1)], counts[last + 1 - abs(last - often)])
    distinct = (counts[often] > 2 * beside) | (clearance / APART**2 > usual)
    apart = often[(clearance / APART > usual) & distinct][:MAX_SENTINELS]
    far = _outlying(values, min(MAX_SENTINELS // 2, len(gaps) // 3), 2.0)
    return histogram.values[sorted({*apart.tolist(), *far})]


def far_fill(ordered: np.ndarray, counts: Keys) -> int | None:
    """Of a sample's distinct values, the rank of the commoner end that is repeated and far off."""
    if len(ordered) < 3:
        return None
    far = _outlying(ordered, 1, 0.5) if len(ordered) > 8 else _outlying(ordered, 1, 64.0, 1.0)
    count, rank = max(((counts[rank], rank) for rank in far), default=(0, 0))
    return rank if count > 1 else None


def suspects(histogram: Histogram) -> np.ndarray:
    """The least and greatest values, then those far commoner than the next ones in order."""
    often, _ = repeated_values(histogram)
    below, own, above = histogram.counts.take(often + _AROUND, mode="clip")
    return histogram.values[np.concatenate(([0, -1], often[own > below + above]))]


def backgrounds(histogram: Histogram) -> np.ndarray:
    """Common values that tower over the next ones in order, as zeros or a clipped limit do."""
    counts = histogram.counts
    common = np.flatnonzero(counts > counts.sum() // 20).tolist() if len(histogram) > 64 else []
    towers = [at for at in common if 17 * counts[at] > 16 * counts[max(at - 2, 0) : at + 3].sum()]
    return histogram.values[towers]
