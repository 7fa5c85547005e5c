"""The range coder against exact arithmetic."""

import itertools
import math

import numpy as np
import pytest
from bitarray import bitarray
from bitarray.util import int2ba
from hypothesis import given
from hypothesis import strategies as st
from plugins import Says, round_trip

import mixcode
from mixcode.models import Coin

TOTAL = 2**32
ends = st.one_of(st.integers(0, TOTAL), st.sampled_from([0, 1, TOTAL // 2, TOTAL - 1, TOTAL]))
shares = st.lists(ends, min_size=2, max_size=2, unique=True).map(sorted)


class Shares:
    """Narrows to these shares, and when reading checks that the bits point into them."""

    def __init__(self, shares):
        self.shares = shares

    def code(self, channel, symbols):
        for low, high in self.shares:
            assert not channel.reading or low <= channel.target() < high
            channel.narrow(low, high)


def exact_message(shares):
    """With an unbounded `low`, so without any carry logic."""
    low, width, length = 0, TOTAL, 32
    for start, stop in shares:
        low, width = low + (width * start >> 32), (width * stop >> 32) - (width * start >> 32)
        if width < TOTAL:
            low, width, length = low << 32, width << 32, length + 32
    for spare in range(64, -1, -1):
        prefix = -(-low >> spare)
        if (prefix + 1) << spare <= low + width:
            return int2ba(prefix, length - spare) if length > spare else bitarray()


def around_a_half(count):
    """Shares that keep the point ½ inside the interval, so that every word waits for a carry."""
    low, width, point, shares = 0, TOTAL, TOTAL // 2, []
    for _ in range(count):
        middle = ((point - low) << 32) // width
        start, stop = max(middle - 2, 0), min(middle + 3, TOTAL)
        shares.append((start, stop))
        low, width = low + (width * start >> 32), (width * stop >> 32) - (width * start >> 32)
        if width < TOTAL:
            low, width, point = low << 32, width << 32, point << 32
    return shares


def assert_exact(shares):
    bits = mixcode.encode([], Shares(shares))
    assert bits == exact_message(shares)
    for padding in "", "0" * 70, "1" * 70:
        mixcode.decode(bits + bitarray(padding), Shares(shares), 0)


@given(st.lists(shares, max_size=40))
def test_the_message_is_the_shortest_inside_the_exact_interval(shares):
    assert_exact(shares)


@pytest.mark.parametrize("last", [[], [(0, 1)], [(TOTAL - 1, TOTAL)]])
@given(length=st.integers(0, 300), after=st.lists(shares, max_size=4))
def test_long_carry_chains(length, last, after):
    assert_exact(around_a_half(length) + last + after)


def test_the_chains_are_long():
    below, above = (
        exact_message([*around_a_half(99), end]) for end in [(0, 1), (TOTAL - 1, TOTAL)]
    )
    assert below[1:2000].all()
    assert not above[1:2000].any()


probabilities = st.one_of(
    st.floats(0, 1, exclude_min=True, exclude_max=True),
    st.sampled_from([5e-324, 1e-300, 2.0**-33, 2.0**-32, 1 - 2.0**-32, 1 - 2.0**-53]),
)


@given(st.lists(st.tuples(probabilities, st.integers(0, 1)), max_size=60))
def test_any_possible_flip_is_coded_and_its_ideal_length_is_true(pairs):
    thetas, flips = [theta for theta, _ in pairs], [flip for _, flip in pairs]
    ledger = round_trip(flips, Coin(thetas))
    costs = [-math.log2(theta if flip else 1 - theta) for theta, flip in pairs]
    assert ledger.symbol_bits == pytest.approx(costs, abs=1e-9)
    assert 0 <= ledger.coded_bits - ledger.ideal_bits - ledger.rounding_bits < 2
    assert ledger.coded_bits <= sum(min(cost, 33) + 1 for cost in costs) + 2


def test_a_floor_shows_as_negative_rounding():
    assert mixcode.measure([1], Coin(1e-12)).rounding_bits == pytest.approx(32 + math.log2(1e-12))


@pytest.mark.parametrize(("theta", "flip"), [(0, 0), (1, 1)])
def test_certainty_is_free(theta, flip):
    assert round_trip([flip] * 1000, Coin(theta)).coded_bits == 0


def test_the_ideal_length_does_not_drift():
    ledger = mixcode.measure(np.ones(10**7, np.uint8), Coin(0.8))
    assert ledger.ideal_bits == pytest.approx(-(10**7) * math.log2(0.8), abs=1e-7)
    assert ledger.coded_bits < ledger.ideal_bits + 2.1


class Fields:
    """Sends its one symbol as raw bits and as a count."""

    def code(self, channel, symbols):
        channel.label("raw")
        first = channel.low_bits(symbols[0], 63)
        channel.label("count")
        symbols[0] = channel.count(symbols[0])
        assert first == symbols[0]


@given(st.integers(0, 2**63 - 2))
def test_raw_bits_and_counts(value):
    parts = round_trip([value], Fields()).parts
    assert parts == {"raw": 63, "count": 2 * (value + 1).bit_length() - 1}


def test_the_target_stays_in_range_after_a_wrong_share():
    class Careless:
        def code(self, channel, symbols):
            channel.narrow(0, 1)
            symbols[0] = channel.target()

    assert mixcode.decode(b"\xff" * 20, Careless(), 1)[0] == TOTAL - 1


def test_every_cut_of_a_message_is_refused():
    model, flips = Says(0.3, [1, 2, 3], 0.9), [1, 2, 0] * 40
    bits = mixcode.encode(flips, model)
    for length in range(len(bits)):
        with pytest.raises(mixcode.TruncatedError, match="bits run out"):
            mixcode.decode(bits[:length], model, len(flips))


def test_codewords_nearly_fill_the_code_space():
    words = [mixcode.encode(flips, Coin(0.8)) for flips in itertools.product((0, 1), repeat=8)]
    assert 0.25 < sum(2.0 ** -len(word) for word in words) <= 1
