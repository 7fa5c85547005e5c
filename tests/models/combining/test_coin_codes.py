"""The two codes over nine coins."""

import itertools
import math

import numpy as np
import pytest
from bitarray import bitarray
from plugins import draw_flips, round_trip

import mixcode
from mixcode.models import Coin, Mixture, Restart, TwoPart, nine_coins

both = pytest.mark.parametrize("combine", [Mixture, TwoPart])
THETAS = np.arange(1, 10) / 10


def coin_lengths(flips):
    ones = int(np.sum(flips))
    return math.log2(9) - ones * np.log2(THETAS) - (len(flips) - ones) * np.log2(1 - THETAS)


def theory(combine, flips):
    lengths = coin_lengths(flips)
    return lengths.min() if combine is TwoPart else -np.logaddexp2.reduce(-lengths)


def test_eight_ones_in_ten():
    flips = [1, 1, 0, 1, 1, 1, 1, 0, 1, 1]
    two_part = round_trip(flips, TwoPart(nine_coins()))
    assert two_part.ideal_bits == pytest.approx(10.389206, abs=1e-6)
    assert two_part.parts == pytest.approx({"index": 3.169925, "data": 7.219281}, abs=1e-6)
    assert round_trip(flips, Mixture(nine_coins())).parts == pytest.approx({"data": 8.803893})
    assert TwoPart(nine_coins()).choice(flips) == 7
    assert Mixture(nine_coins()).posterior(flips)[7] == pytest.approx(67108864 / 201375525)


def test_no_flips_still_name_the_first_coin():
    assert round_trip([], TwoPart()).parts == pytest.approx({"index": math.log2(9)})
    assert TwoPart().choice([]) == 0
    assert round_trip([], Mixture()).coded_bits == 0


@both
def test_all_ten_flip_codewords_are_prefix_free_and_decode_with_anything_appended(combine):
    model, words = combine(nine_coins()), []
    for flips in itertools.product((0, 1), repeat=10):
        bits = mixcode.encode(flips, model)
        assert theory(combine, flips) - 0.05 <= len(bits) < theory(combine, flips) + 2.1
        tail = bitarray(str(flips[0]) * 70)
        assert tuple(mixcode.decode(bits + tail, model, 10)) == flips
        words.append(bits.to01())
    assert not any(b.startswith(a) for a, b in itertools.pairwise(sorted(words)))


@both
@pytest.mark.parametrize(
    "flips",
    [draw_flips(10**7, 0.75), np.zeros(10**6, np.uint8), np.repeat([0, 1], [10**6, 2 * 10**6])],
    ids=["between two coins", "zeros", "zeros, then ones"],
)
def test_long_sequences_keep_to_the_theory(combine, flips):
    ledger = round_trip(flips, combine(nine_coins()))
    assert ledger.ideal_bits == pytest.approx(theory(combine, flips), abs=1e-6)
    assert ledger.ideal_bits - 0.05 <= ledger.coded_bits < ledger.ideal_bits + 2.1


@pytest.mark.parametrize("ones", [0, 10, 60, 2000, 10**6])
@pytest.mark.parametrize("flip", [0, 1])
def test_a_mixture_never_rounds_to_certainty(ones, flip):
    flips = [flip] * ones + [1 - flip, flip]
    ledger = round_trip(flips, Mixture([Coin(flip), Coin(0.5)]))
    assert ledger.ideal_bits == pytest.approx(ones + 3, abs=1e-6)


@both
def test_restart_sums_the_lengths_of_its_stretches(combine):
    flips = draw_flips(1005)
    ideal = sum(theory(combine, flips[at : at + 10]) for at in range(0, len(flips), 10))
    ledger = round_trip(flips, Restart(combine(nine_coins()), 10))
    assert ledger.ideal_bits == pytest.approx(ideal)
    assert ledger.coded_bits < ideal + 2.1


def test_the_posterior_along_the_way():
    flips = draw_flips(25)
    path = Mixture().posterior(flips, every=10)
    weights = [2.0 ** -coin_lengths(flips[:count]) for count in (0, 10, 20, 25)]
    assert path == pytest.approx(np.array([row / row.sum() for row in weights]))
