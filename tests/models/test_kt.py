import math

import pytest
from flips import real_code
from hypothesis import given
from hypothesis import strategies as st

import mixcode
from mixcode.models import KT


@given(st.sampled_from([2, 3, 256]), st.floats(0.01, 50), st.lists(st.integers(0, 255)))
def test_the_length_is_that_of_the_dirichlet_mixture(alphabet, strength, numbers):
    symbols = [number % alphabet for number in numbers]
    nats = math.lgamma(len(symbols) + alphabet * strength) - math.lgamma(alphabet * strength)
    for symbol in set(symbols):
        nats -= math.lgamma(symbols.count(symbol) + strength) - math.lgamma(strength)
    assert real_code(symbols, KT(strength, alphabet)).ideal_nats == pytest.approx(nats, abs=1e-8)


@pytest.mark.parametrize("bit", [0, 1])
def test_a_weak_prior_rules_nothing_out(bit):
    ledger = real_code([bit] * 8 + [1 - bit], KT(2.0**-100))
    assert ledger.ideal_bits == pytest.approx(1 + 103)


@pytest.mark.parametrize("alphabet", [2, 3])
def test_a_symbol_outside_the_alphabet_is_named(alphabet):
    with pytest.raises(mixcode.SymbolError, match="symbol 3 at position 1"):
        mixcode.encode([0, 3], KT(alphabet=alphabet))


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *(("strength", value) for value in (0, -1, math.nan, math.inf, "half", 10**400)),
        *(("alphabet", value) for value in (0, 2.5, 2**24 + 1, None, True, math.nan)),
    ],
    ids=lambda value: str(value)[:10],
)
def test_a_bad_argument_is_named(name, value):
    with pytest.raises(mixcode.MixcodeError, match=f"{name} must be a"):
        KT(**{name: value})
