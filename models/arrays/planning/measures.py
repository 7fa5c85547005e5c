"""Measurements of a plane, mostly on a sample of its places."""

import numpy as np

from mixcode import kernel
from mixcode.models.arrays.v1.domain import Domain, median
from mixcode.models.arrays.v1.engine.cells import FINEST, INTEGERS, values_of
from mixcode.models.arrays.v1.engine.mixer import HASH_FACTOR
from mixcode.models.arrays.v1.types import Keys
from mixcode.models.survey.estimates import mean_length, total_log2
from mixcode.models.survey.histogram import Histogram
from mixcode.models.survey.sampling import SAMPLE, sample_places


def patches(keys: Keys, domain: Domain) -> Keys:
    """Sampled keys, with rows for their west, second west, north and north-west neighbours."""
    row = domain.strides[1] if len(domain.strides) > 1 else 1
    places = sample_places(domain, SAMPLE, row + 1) - np.array([[0], [1], [2], [row], [row + 1]])
    if domain.mask is not None:
        whole = ~domain.mask[places].any(axis=0)
        if np.count_nonzero(whole) * 8 < places.shape[1]:
            return patches(domain.present(keys), Domain((domain.count,)))
        places = places[:, whole]
    return np.asarray(keys[places])


def roughness(patch: Keys, wasted_bits: int = INTEGERS) -> float:
    """About the bits per value that the best of a few simple predictors leaves."""
    if not patch.size:
        return 0.0
    values = patch if wasted_bits == INTEGERS else values_of(patch.ravel(), wasted_bits)
    here, west, far_west, north, corner = values.reshape(patch.shape)
    guesses = median(here), west, 2 * west - far_west, north, west + north - corner
    if wasted_bits == INTEGERS:
        return min(mean_length(here - guess) for guess in guesses)
    size = np.abs(here) + 2.0**FINEST
    keys = float(3 << 52 - wasted_bits) / 2  # about, from 0 to a size
    misses = ((here - guess) / np.maximum(size, abs(guess) / 16) * keys for guess in guesses)
    return min(map(mean_length, misses))


@kernel
def _repeated_share(keys: Keys, shift: int, seen: Keys) -> float:
    window, run, windows, repeats = 0, 0, 1, 0
    for index in range(1, len(keys)):
        key, run = keys[index], run + 1
        if key != keys[index - 1]:
            window, run = (window << shift) + ((key ^ key >> 32) + run) * HASH_FACTOR, 0
            hashed = (window ^ window >> 32) * HASH_FACTOR
            if hashed >> 60 == 0:  # one window in 16, and always the same ones
                slot = hashed >> 32 & len(seen) - 1
                windows, repeats = windows + 1, repeats + (seen[slot] == hashed)
                seen[slot] = hashed
    return repeats / (windows + 4)


def repeated_share(present: Keys, entropy: float, bits: int) -> float:
    """How many windows came before, of those with enough changes to hold about these bits."""
    seen = np.zeros(1 << max(len(present).bit_length() - 3, 0), np.int64)
    return _repeated_share(present, min(int((entropy + 1) * 64 / bits), 32), seen)


def recurs(histogram: Histogram, patch: Keys, roughness: float) -> bool:
    """Whether exact values come back more often than their neighbours' spread would explain."""
    if not patch.size:
        return False
    here, west, _, north, _ = patch
    copies = max(np.count_nonzero(here == west), np.count_nonzero(here == north)) / len(here)
    popular = roughness > 8 and histogram.counts.max() > 0.01 * histogram.counts.sum()
    return bool(popular or copies > min(0.02 + 3 / (1 << int(roughness)), 0.45))


def lumpiness(histogram: Histogram) -> float:
    """About the bits a key that it saves to know which of the nearest keys are common."""
    keys, counts = histogram.values, histogram.counts
    if not 64 < len(keys) < counts.sum() // 8:
        return 0.0
    below, ranks = np.concatenate(([0], np.cumsum(counts))), np.arange(len(keys))
    low, high = np.maximum(ranks - 4, 0), np.minimum(ranks + 5, len(keys))
    towering = np.maximum(counts - 1, 0.5) * (high - low) / (below[high] - below[low])
    return total_log2(towering, counts) / int(below[-1])


def follows_side_info(keys: Keys, domain: Domain) -> bool:
    """Whether equal side information mostly goes with equal keys."""
    if not len(domain.side_info):
        return False
    places = sample_places(domain, SAMPLE)
    places = places[np.argsort(domain.side_info[places], kind="stable")]
    paired = np.diff(domain.side_info[places]) == 0
    agreeing = np.count_nonzero(paired & (np.diff(keys[places]) == 0))
    return bool(5 * agreeing > 2 * np.count_nonzero(paired) + 200)


def is_numbered(present: Keys, histogram: Histogram) -> bool:
    """Whether the keys are codes that were given out in order of first use."""
    if present[0] or histogram.values[-1] != len(histogram) - 1:
        return False
    return bool(np.diff(np.maximum.accumulate(present)).max() == 1)
