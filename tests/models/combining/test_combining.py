"""Any members, any prior, and nesting."""

import itertools
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from plugins import Counts, Frequencies, PlainCounts, Says, draw_flips, round_trip

import mixcode
from mixcode.compiler.objects.proxies import Compiled
from mixcode.models import (
    Categorical,
    Coin,
    Gaussian,
    Mixture,
    Restart,
    Switching,
    TwoPart,
    Uniform,
)
from mixcode.plugin import working_copy

thetas = st.one_of(st.floats(0, 1), st.sampled_from([0.0, 1.0, 1e-300, 1 - 2.0**-53]))
weights = st.one_of(st.floats(0, 1e3), st.sampled_from([0.0, 5e-324, 1e300]))


def own_length(symbols, model):
    try:
        return mixcode.measure(symbols, model).ideal_bits
    except mixcode.SymbolError:
        return math.inf


def assert_follows_theory(symbols, members, prior):
    with np.errstate(divide="ignore"):
        log_prior = np.log2(prior)
    lengths = [own_length(symbols, member) for member in members]
    lengths = lengths - log_prior + np.logaddexp2.reduce(log_prior)
    mixture, two_part = Mixture(members, prior), TwoPart(members, prior)
    total = -np.logaddexp2.reduce(-lengths)
    assert round_trip(symbols, mixture).ideal_bits == pytest.approx(total, abs=1e-6)
    assert round_trip(symbols, two_part).ideal_bits == pytest.approx(lengths.min(), abs=1e-6)
    assert mixture.posterior(symbols) == pytest.approx(2.0 ** (total - lengths), abs=1e-9)
    assert lengths[two_part.choice(symbols)] == pytest.approx(lengths.min(), abs=1e-6)


@given(st.lists(st.tuples(thetas, weights), min_size=1, max_size=11), st.lists(st.integers(0, 1)))
def test_any_coins_and_prior_beside_a_plug_in(coins, flips):
    members = [Counts(), *(Coin(theta) for theta, _ in coins)]
    assert_follows_theory(flips, members, [1e-3, *(weight for _, weight in coins)])


@given(st.lists(st.integers(0, 2), max_size=30))
def test_plain_members_over_a_larger_alphabet(symbols):
    members = [Says([1, 1e-300, 0]), Frequencies(3), Uniform(3), Says([3, 2, 1], [1, 1, 5])]
    assert_follows_theory(symbols, members, [1, 2, 3, 4])


def test_compiled_members_over_a_larger_alphabet():
    symbols = [0] * 3000 + [2]
    ledger = round_trip(symbols, Mixture([Categorical([1, 0, 0]), Categorical([1, 2, 1])]))
    assert ledger.ideal_bits == pytest.approx(1 + 2 * len(symbols))


def test_a_mixture_learns_among_distributions_on_a_grid():
    values = mixcode.round_to_grid([*np.random.default_rng(0).normal(0, 2, 200), 90], 0.1)
    members = [Gaussian(0, scale, accuracy=0.1) for scale in (1, 2, 4)]
    lengths = np.array([own_length(values, member) for member in members]) + math.log2(3)
    ledger = round_trip(values, Mixture(members))
    assert ledger.ideal_bits == pytest.approx(-np.logaddexp2.reduce(-lengths))
    assert round_trip(values[:-1], Mixture(members)).rounding_bits == pytest.approx(0, abs=0.1)


def nested(counts):
    return TwoPart(
        [Restart(Mixture([Mixture([Coin(1), Coin(0.5)]), counts]), 70), Restart(counts, 3)]
    )


def test_nesting_stays_compiled_and_a_plain_member_changes_no_bit():
    flips = [1] * 69 + [0] + draw_flips(50).tolist()
    assert isinstance(working_copy(nested(Counts())), Compiled)
    assert not isinstance(working_copy(nested(PlainCounts())), Compiled)
    assert mixcode.encode(flips, nested(Counts())) == mixcode.encode(flips, nested(PlainCounts()))
    round_trip(flips, nested(PlainCounts()))


def test_an_inner_mixture_is_exact_beyond_floats():
    flips = [1] * 3000 + [0]
    model = Mixture([Mixture([Coin(1), Coin(0.5)]), Says(1.0)])
    assert mixcode.measure(flips, model).ideal_bits == pytest.approx(len(flips) + 2)


def test_each_member_of_a_list_starts_afresh():
    flips = draw_flips(40)
    once = mixcode.measure(flips, PlainCounts()).ideal_bits
    assert mixcode.measure(flips, Mixture([PlainCounts()] * 3)).ideal_bits == pytest.approx(once)


@pytest.mark.parametrize("rate", [None, 0.2, 1])
@given(flips=st.lists(st.integers(0, 1), min_size=1, max_size=6))
def test_switching_sums_over_all_sequences_of_models(rate, flips):
    coins, prior, total = [0.0, 0.5, 0.9], [0.2, 0.3, 0.5], 0.0
    for path in itertools.product(range(3), repeat=len(flips)):
        chance = 1.0
        for seen, (index, flip) in enumerate(zip(path, flips, strict=True)):
            redraw = (rate or 1 / (seen + 1)) if seen else 1
            chance *= redraw * prior[index] + (1 - redraw) * (index == path[seen - 1])
            chance *= coins[index] if flip else 1 - coins[index]
        total += chance
    ledger = round_trip(flips, Switching([Coin(theta) for theta in coins], prior, rate))
    assert ledger.ideal_bits == pytest.approx(-math.log2(total))


def test_switching_follows_a_source_that_changes():
    flips = np.concatenate([draw_flips(5000, 0.1), draw_flips(5000, 0.9, seed=1)])
    known = own_length(flips, Coin(np.repeat([0.1, 0.9], 5000)))
    assert round_trip(flips, Switching()).coded_bits < known + 50


def test_a_combination_can_be_driven_by_hand():
    mixture = Mixture([Coin(0.25), Coin(0.75)])
    assert mixture.predict() == 0.5
    mixture.update(1)
    assert mixture.predict() == 0.625
    assert mixcode.measure([1], mixture).ideal_bits == pytest.approx(-math.log2(0.625))
    assert mixture.settings() is None


@pytest.mark.parametrize("combine", [Mixture, TwoPart])
def test_errors_of_members_keep_their_position(combine):
    with pytest.raises(mixcode.SymbolError, match="symbol 1 at position 2 has probability zero"):
        mixcode.encode([0, 0, 1], combine([Coin(1), Coin(0)]))
    with pytest.raises(mixcode.SymbolError, match="symbol 5 at position 1 is outside"):
        mixcode.encode([0, 5], combine())
    with pytest.raises(mixcode.PredictionError, match="position 1"):
        mixcode.encode([0, 0], combine([Coin(0.5), Says(0.5, math.nan)]))


@pytest.mark.parametrize("combine", [Mixture, TwoPart, Switching])
@pytest.mark.parametrize(
    ("models", "prior", "complaint"),
    [
        ([], None, "the list is empty"),
        (Coin(0.5), None, "models must be a list"),
        ([Coin(0.5), 0.5], None, r"models\[1\]: a float is not a model"),
        ([Coin(0.5), Frequencies(3)], None, r"models\[1\] has an alphabet of 3"),
        ([Gaussian(0, 1), Gaussian(0, 1, 0.5)], None, r"models\[1\] has accuracy 0.5"),
        ([Coin(0.5)], [1, 1], "prior must have one weight a model"),
        ([Coin(0.5)] * 2, [1, -1], "prior must be finite and not negative.*position 1"),
        ([Coin(0.5)] * 2, [math.nan, 1], "prior must be finite"),
        ([Coin(0.5)] * 2, [0, 0], "prior must not be all zero"),
    ],
)
def test_bad_arguments_are_named(combine, models, prior, complaint):
    with pytest.raises(mixcode.MixcodeError, match=complaint):
        combine(models, prior)


@pytest.mark.parametrize("combine", [Mixture, Switching])
@pytest.mark.parametrize("code", [TwoPart(), Restart(TwoPart(), 5)])
def test_mixtures_refuse_codes_by_name(combine, code):
    with pytest.raises(mixcode.ModelError, match=f"{type(code).__name__}, is a code"):
        combine([Coin(0.5), code])


@pytest.mark.parametrize("every", [0, -1, 2.5, None])
def test_restart_needs_a_whole_interval(every):
    with pytest.raises(mixcode.ArgumentError, match="every"):
        Restart(Coin(0.5), every)
