import itertools
import math

import pytest
from flips import real_code, with_ones

import mixcode
from mixcode.models import NML, Coin, Mixture


def best_chance(ones, flips, coins):
    return max(theta**ones * (1 - theta) ** (flips - ones) for theta in coins or [ones / flips])


@pytest.mark.parametrize("coins", [None, [0.3], [0.0, 0.45, 1.0]], ids=str)
def test_every_sequence_has_the_same_regret_and_the_code_is_complete(coins):
    model, total = NML(coins), 0.0
    for flips in itertools.product([0, 1], repeat=6):
        bits = real_code(flips, model).ideal_bits
        assert bits + math.log2(best_chance(sum(flips), 6, coins)) == pytest.approx(
            model.complexity(6), abs=1e-12
        )
        total += 2**-bits
    assert total == pytest.approx(1, abs=1e-12)


@pytest.mark.parametrize("flips", [255, 256, 600])
def test_the_normaliser_is_the_exact_sum(flips):
    terms = (math.comb(flips, k) * k**k * (flips - k) ** (flips - k) for k in range(flips + 1))
    assert NML().complexity(flips) == pytest.approx(math.log2(sum(terms) / flips**flips), abs=1e-13)


@pytest.mark.parametrize("ones", [0, 1, 40_000, 100_000])
def test_the_real_message_is_not_shorter_than_the_ideal(ones):
    ledger = real_code(with_ones(ones, 100_000), NML())
    assert abs(ledger.rounding_bits) < 0.01
    assert ledger.parts["data"] == pytest.approx(math.log2(math.comb(100_000, ones)), abs=1e-6)


def test_flips_that_no_coin_gives_are_refused():
    assert real_code([1, 1, 1], NML([0, 1])).ideal_bits == pytest.approx(1)
    with pytest.raises(mixcode.SymbolError, match="probability zero"):
        mixcode.encode([0, 1], NML([0, 1]))


def test_it_is_only_a_code():
    with pytest.raises(mixcode.ModelError, match="NML, is a code"):
        Mixture([NML()])


@pytest.mark.parametrize(
    ("coins", "message"),
    [
        ([], "the list is empty"),
        ([0.5, 1.5], r"coins\[1\] must be a number from 0 to 1"),
        ([Coin([0.1, 0.2])], r"coins\[0\] must be a number"),
        (0.5, "coins must be a list"),
    ],
)
def test_bad_coins_are_named(coins, message):
    with pytest.raises(mixcode.MixcodeError, match=message):
        NML(coins)
