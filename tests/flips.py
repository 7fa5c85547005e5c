"""Sequences of flips, and the check that every model of them must pass."""

import numpy as np
from hypothesis import strategies as st

import mixcode

flip_lists = st.lists(st.integers(0, 1), max_size=60)


def with_ones(ones, flips):
    return np.random.default_rng(flips).permutation(np.arange(flips) < ones).astype(np.uint8)


def noisy_pattern(pattern, flips, noise, seed=0):
    clean = np.resize(np.array(list(pattern), np.uint8), flips)
    return clean ^ (np.random.default_rng(seed).random(flips) < noise)


def real_code(symbols, model):
    """The ledger of a message that decodes and is under 2.1 bits longer than the ideal."""
    ledger, bits = mixcode.measure(symbols, model), mixcode.encode(symbols, model)
    assert np.array_equal(mixcode.decode(bits, model, len(symbols)), symbols)
    assert len(bits) == ledger.coded_bits < ledger.ideal_bits + 2.1
    return ledger
