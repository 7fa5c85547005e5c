"""The rANS coder, and the plain words that carry it."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mixcode
from mixcode import lanes
from mixcode.plugin import TABLE_LANES, TableCode


@mixcode.kernel
def code_rows(coder, contexts, symbols, widths, values, ahead):
    if ahead and len(symbols):
        coder.choose(lanes.load(contexts, 0, TABLE_LANES))
    for at in range(0, len(symbols), TABLE_LANES):
        chosen = min(at + ahead * TABLE_LANES, len(symbols) - TABLE_LANES)
        coder.choose(lanes.load(contexts, chosen, TABLE_LANES))
        lanes.store(symbols, at, coder.code(lanes.load(symbols, at, TABLE_LANES)))
        bits = lanes.load(values, at, TABLE_LANES)
        lanes.store(values, at, coder.low_bits(bits, lanes.load(widths, at, TABLE_LANES)))


class Tabled:
    """Codes a row of symbols and a row of raw values, under contexts and widths that it knows."""

    dtype = None

    def __init__(self, contexts, widths=0, count=4, alphabet=256, banks=1, calls=None):
        self.contexts = np.asarray(contexts, np.int32)
        self.widths = np.broadcast_to(widths, self.contexts.shape).astype(np.int32)
        calls = 3 * len(contexts) // TABLE_LANES if calls is None else calls
        self.arguments, self.banks = (count, alphabet, calls), banks

    def code(self, channel, rows):
        channel.label("tables")
        with TableCode(channel, *self.arguments, banks=self.banks) as coder:
            code_rows(coder, self.contexts, rows[0], self.widths, rows[1], self.banks - 1)


def rows_of(symbols, values=0):
    return np.stack(np.broadcast_arrays(symbols, values)).astype(np.int32)


def read(bits, model):
    return mixcode.decode(bits, model, (2, len(model.contexts)), np.int32)


@given(st.integers(0, 999), st.integers(0, 40), st.sampled_from([1, 2, 9, 256]), st.integers(1, 2))
def test_symbols_and_raw_bits_come_back(seed, steps, alphabet, banks):
    rng, count = np.random.default_rng(seed), steps * TABLE_LANES
    contexts, widths = rng.integers(-1, 5, count), rng.integers(0, rng.choice([1, 17, 33]), count)
    symbols = (rng.random(count) ** rng.choice([1, 30]) * alphabet).astype(int)
    values = rng.integers(0, 2**32, count)
    model = Tabled(contexts, widths, 4, alphabet, banks)
    back = read(mixcode.encode(rows_of(symbols, values), model), model)
    assert np.array_equal(back[0], symbols * ((contexts >= 0) & (contexts < 4)))
    assert np.array_equal(back[1].view(np.uint32), values % 2**widths)


@pytest.mark.parametrize("spread", [0.05, 1, 30])
def test_the_length_is_near_the_entropy_given_the_contexts(spread):
    rng, count = np.random.default_rng(0), 3000 * TABLE_LANES
    contexts = rng.integers(0, 4, count)
    symbols = rng.poisson(spread * (1 + contexts))
    counts = np.histogram2d(contexts, symbols, (range(5), range(257)))[0]
    entropy = -(counts * np.log2(np.maximum(counts, 1) / counts.sum(1, keepdims=True))).sum()
    parts = mixcode.measure(rows_of(symbols), Tabled(contexts, 3)).parts
    assert entropy < parts["data"] - 3 * count < 1.01 * entropy + 32 * TABLE_LANES
    assert parts["tables"] < 2500


def test_contexts_that_are_alike_share_a_table():
    rng, count = np.random.default_rng(0), 300 * TABLE_LANES
    rows = rows_of(rng.poisson(20, count))
    one, many = (
        mixcode.measure(rows, Tabled(rng.integers(0, n, count), count=n)).parts["tables"]
        for n in (1, 50)
    )
    assert many < one + 60


def test_a_symbol_that_is_certain_costs_nothing():
    short, long = (
        len(mixcode.encode(rows_of(np.full(n, 7)), Tabled(np.zeros(n)))) for n in (320, 32_000)
    )
    assert long < short + 20


def test_misuse_is_named():
    zeros = np.zeros(2 * TABLE_LANES)
    with pytest.raises(mixcode.SymbolError, match="alphabet"):
        mixcode.encode(rows_of(zeros + 5), Tabled(zeros, alphabet=5))
    with pytest.raises(mixcode.ModelError, match="more often"):
        mixcode.encode(rows_of(zeros), Tabled(zeros, calls=3))
    with pytest.raises(mixcode.ArgumentError, match="contexts"):
        mixcode.encode(rows_of(zeros), Tabled(zeros, alphabet=257))


def test_a_coder_that_outlives_its_block_keeps_its_memory():
    kept = []

    class Keeping:
        dtype = None

        def code(self, channel, symbols):
            with TableCode(channel, 1, 2, 1000) as coder:
                kept.append(coder)

    mixcode.encode(np.zeros(1), Keeping())
    assert kept[0].held > 4000 * TABLE_LANES


def test_damage_ends_in_an_error_or_in_symbols_of_the_alphabet():
    rng, count = np.random.default_rng(0), 8 * TABLE_LANES
    model = Tabled(rng.integers(0, 4, count), 2, alphabet=9)
    bits, refused = mixcode.encode(rows_of(rng.integers(0, 9, count)), model), 0
    for place in range(len(bits)):
        bits.invert(place)
        try:
            assert read(bits, model)[0].max() < 9
        except mixcode.FormatError:
            refused += 1
        bits.invert(place)
    assert refused > len(bits) / 4
    for length in range(0, len(bits), 7):
        with pytest.raises(mixcode.FormatError):
            read(bits[:length], model)


class Mixed:
    """Plain runs of the given lengths, with a range-coded word before each."""

    dtype = None

    def __init__(self, lengths):
        self.lengths = lengths

    def code(self, channel, words):
        for run in np.split(words, np.cumsum(self.lengths)[:-1]):
            run[0] = channel.low_bits(int(run[0]), 32)
            channel.plain(run[1:])


@given(st.data(), st.lists(st.integers(1, 5), min_size=1, max_size=5), st.booleans())
def test_plain_words_lie_anywhere_in_a_message(data, lengths, checked):
    word = st.sampled_from([0, 1, 2**31, 2**32 - 1]) | st.integers(0, 2**32 - 1)
    words = np.array([data.draw(word) for _ in range(sum(lengths))], np.uint32)
    encoder = mixcode.Encoder(checked)
    encoder.write(words, Mixed(lengths))
    back = mixcode.Decoder(encoder.finish(), checked).read(Mixed(lengths), len(words), np.uint32)
    assert np.array_equal(back, words)
    ledger = mixcode.measure(words, Mixed(lengths))
    assert ledger.ideal_bits == 32 * len(words)
    assert ledger.coded_bits <= ledger.ideal_bits + 65 * len(lengths) + 2
