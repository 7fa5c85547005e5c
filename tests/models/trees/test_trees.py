import collections
import itertools
import math

import numpy as np
import pytest
from flips import flip_lists, noisy_pattern, real_code
from hypothesis import given
from hypothesis import strategies as st

import mixcode
from mixcode.models import CTW, BestTree


def all_trees(depth, context=""):
    """Each tree as its leaves, with its length in bits. Contexts have the latest flip last."""
    if len(context) == depth:
        return [([context], 0)]
    pairs = itertools.product(all_trees(depth, "0" + context), all_trees(depth, "1" + context))
    return [([context], 1), *((a + b, 1 + a_bits + b_bits) for (a, a_bits), (b, b_bits) in pairs)]


def kt_bits(zeros, ones):
    nats = math.lgamma(zeros + ones + 1) - math.lgamma(zeros + 0.5) - math.lgamma(ones + 0.5)
    return (nats + math.log(math.pi)) / math.log(2)


def two_part_lengths(flips, depth):
    text = "0" * depth + "".join(map(str, flips))
    windows = collections.Counter(text[at : at + depth + 1] for at in range(len(flips)))

    def count(ending):
        return sum(times for window, times in windows.items() if window.endswith(ending))

    return {
        frozenset(leaves): bits + sum(kt_bits(count(c + "0"), count(c + "1")) for c in leaves)
        for leaves, bits in all_trees(depth)
    }


def check_against_all_trees(flips, depth):
    lengths = two_part_lengths(flips, depth)
    mixture = -np.logaddexp2.reduce(-np.array(list(lengths.values())))
    assert real_code(flips, CTW(depth)).ideal_bits == pytest.approx(mixture, abs=1e-6)
    best = pytest.approx(min(lengths.values()), abs=1e-6)
    assert real_code(flips, BestTree(depth)).ideal_bits == best
    assert lengths[frozenset(BestTree(depth).choice(flips))] == best


@given(flip_lists, st.integers(0, 3))
def test_both_codes_agree_with_a_list_of_all_trees(flips, depth):
    check_against_all_trees(flips, depth)


def test_at_depth_four():
    assert len(all_trees(4)) == 677
    check_against_all_trees(noisy_pattern("00101", 400, 0.05), 4)


def test_a_tree_that_fell_thousands_of_bits_behind_comes_back():
    alternating, in_pairs = noisy_pattern("01", 20_000, 0), noisy_pattern("000111", 60_000, 0)
    assert len(BestTree(1).choice(alternating)) == 2
    assert BestTree(1).choice(np.concatenate([alternating, in_pairs])) == [""]
    check_against_all_trees(np.concatenate([alternating, in_pairs]), 1)


@pytest.mark.parametrize("bit", [0, 1])
def test_a_long_run_does_not_become_certain(bit):
    ledger = real_code([bit] * 200_000 + [1 - bit], CTW(16))
    assert ledger.symbol_bits[-1] == pytest.approx(math.log2(400_000), abs=0.01)


def test_the_mixture_is_shorter_where_trees_are_too_many_to_list():
    flips = noisy_pattern("0010111", 20_000, 0.03)
    mixture, two_part = real_code(flips, CTW(16)), real_code(flips, BestTree(16))
    assert mixture.ideal_bits + 10 < two_part.ideal_bits < 0.3 * len(flips)
    assert two_part.parts["tree"] == 2 * len(BestTree(16).choice(flips)) - 1


@pytest.mark.parametrize("model", [CTW, BestTree])
@pytest.mark.parametrize("depth", [-1, 25, 1.5, "deep", None])
def test_a_bad_depth_is_named(model, depth):
    with pytest.raises(mixcode.MixcodeError, match="depth must be a whole number from 0 to 24"):
        model(depth)
