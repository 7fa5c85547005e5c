"""The nine-coin example against values computed to 50 digits, and the inequality behind it."""

import math

import numpy as np
import pytest
from flips import flip_lists, real_code, with_ones
from hypothesis import given
from hypothesis import strategies as st

import mixcode
from mixcode.models import CTW, KT, NML, Coin, Mixture, TwoPart, nine_coins

# Ones, flips, best coin, two-part, mixture, gap, kept share, KT, Laplace, NML all, NML nine.
TABLE = """
8 10 0.8 10.389206 8.803893 1.585313 0.333252 9.255166 8.951285 9.439678 8.966700
80 100 0.8 75.362734 75.240806 0.121929 0.918958 75.845444 75.518962 75.916364 74.997828
0 0 0.1 3.169925 0 3.169925 0.111111 0 0 0 0
0 10 0.1 4.689956 4.194855 0.495101 0.709512 2.504738 3.459432 2.220397 3.267450
5 10 0.5 13.169925 11.284737 1.885188 0.270708 12.022720 11.436712 12.220397 11.747419
10 10 0.9 4.689956 4.194855 0.495101 0.709512 2.504738 3.459432 2.220397 3.267450
750 1000 0.7 823.341203 822.967248 0.373955 0.771664 816.587205 816.143708 816.610947 823.340381
8000 10000 0.8 7222.450874 7222.450874 0 1 7226.250603 7225.921066 7226.258219 7222.450874
750000 1000000 0.7 820174.448089 820174.448089 0 1 811288.415992 811287.972015 811288.416759
820174.448089
"""


@pytest.mark.parametrize("row", np.array(TABLE.split(), float).reshape(-1, 11).tolist(), ids=str)
def test_reference_lengths(row):
    flips = with_ones(int(row[0]), int(row[1]))
    models = [TwoPart(), Mixture(), KT(), KT(1), NML(), NML(nine_coins())]
    ledgers = [real_code(flips, model) for model in models]
    assert max(abs(ledger.rounding_bits) for ledger in ledgers) < 0.01
    two_part, mixture, *others = (ledger.ideal_bits for ledger in ledgers)
    best = TwoPart().choice(flips)
    kept = Mixture().posterior(flips)[best]
    found = [nine_coins()[best].theta, two_part, mixture, two_part - mixture, kept, *others]
    assert found == pytest.approx(row[2:], abs=1e-5)


@pytest.mark.parametrize(
    ("flips", "all_coins", "nine"),
    [
        (0, 0, 0),
        (10, 2.220397, 1.747419),
        (100, 3.723554, 2.805019),
        (1000, 5.332823, 3.169103),
        (10000, 6.977270, 3.169925),
        (1000000, 10.292300, 3.169925),
    ],
)
def test_reference_normalisers(flips, all_coins, nine):
    assert NML().complexity(flips) == pytest.approx(all_coins, abs=1e-5)
    assert NML(nine_coins()).complexity(flips) == pytest.approx(nine, abs=1e-5)


@pytest.mark.parametrize(("flips", "mean_gap"), [(10, 1.499004), (100, 0.390137), (1000, 0.000946)])
def test_reference_mean_gap(flips, mean_gap):
    total, models = 0.0, (TwoPart(), Mixture())
    for ones in range(flips + 1):
        sequence = np.arange(flips) < ones
        two_part, mixture = (mixcode.measure(sequence, model).ideal_bits for model in models)
        total += 2 ** (math.log2(math.comb(flips, ones)) - mixture) * (two_part - mixture)
    assert total == pytest.approx(mean_gap, abs=1e-5)


coins = st.floats(0.001, 0.999).map(Coin)
counters = st.floats(0.01, 100).map(KT)
trees = st.integers(0, 5).map(CTW)


@st.composite
def weighed_models(draw):
    """Every list holds each class, so that one compiled loop serves them all."""
    extra = draw(st.lists(coins | counters | trees, max_size=6))
    models = draw(st.permutations([draw(coins), draw(counters), draw(trees), *extra]))
    weights = st.just(0.0) | st.floats(1e-9, 1e3)
    return models, draw(st.lists(weights, min_size=len(models), max_size=len(models)).filter(any))


@given(weighed_models(), flip_lists, st.sampled_from([1, 50]))
def test_the_mixture_saves_the_surprisal_of_the_best_model(weighed, flips, repeats):
    flips = flips * repeats
    mixture, two_part = Mixture(*weighed), TwoPart(*weighed)
    gap = mixcode.measure(flips, two_part).ideal_bits - mixcode.measure(flips, mixture).ideal_bits
    posterior = mixture.posterior(flips)
    assert gap >= -1e-9
    assert gap == pytest.approx(-math.log2(posterior.max()), abs=1e-8)
    assert posterior[two_part.choice(flips)] == pytest.approx(posterior.max())


@pytest.mark.parametrize("combine", [Mixture, TwoPart])
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([],), "the list is empty"),
        (([KT(), CTW(2)], [1, -1]), "prior must be finite and not negative, but is -1"),
        (([KT(), CTW(2)], [1]), "prior must have one weight a model"),
        (([KT(), CTW(2)], [0, 0]), "prior must not be all zero"),
        (([CTW(2), KT(alphabet=3)],), r"alphabets do not match: models\[1\] has an alphabet of 3"),
    ],
)
def test_a_bad_list_is_named(combine, arguments, message):
    with pytest.raises(mixcode.ArgumentError, match=message):
        combine(*arguments)
