"""encode, decode, measure, Encoder and Decoder, and the plug-in interface."""

import math
import pickle
import threading

import numpy as np
import pytest
from bitarray import bitarray
from hypothesis import given
from hypothesis import strategies as st
from plugins import Counts, Frequencies, PlainCounts, Says, draw_flips, round_trip

import mixcode
from mixcode.models import Categorical, Coin, Gaussian, Uniform

flip_lists = st.lists(st.integers(0, 1), max_size=100)


@given(flip_lists)
def test_native_and_plain_predictors_give_laplaces_rule(flips):
    count, ones = len(flips), sum(flips)
    ledger = round_trip(flips, Counts())
    assert ledger.ideal_bits == pytest.approx(math.log2((count + 1) * math.comb(count, ones)))
    assert ledger.coded_bits < ledger.ideal_bits + 2.01
    assert mixcode.encode(flips, PlainCounts()) == mixcode.encode(flips, Counts())
    round_trip(flips, PlainCounts())


@given(st.integers(1, 300), st.lists(st.integers(0, 10**6), max_size=100))
def test_larger_alphabets(size, numbers):
    symbols = [number % size for number in numbers]
    ideal = sum(math.log2((size + i) / (1 + symbols[:i].count(s))) for i, s in enumerate(symbols))
    ledger = round_trip(symbols, Frequencies(size))
    assert ledger.ideal_bits == pytest.approx(ideal, abs=1e-9)
    assert ledger.coded_bits < ideal + 2.01


@pytest.mark.parametrize("kind", [Counts, PlainCounts])
def test_a_model_is_never_changed_and_a_started_one_carries_on(kind):
    model, flips = kind(), draw_flips(100)
    whole = mixcode.encode(flips, model)
    running, encoder = mixcode.start(model), mixcode.Encoder()
    for piece in flips[:1], flips[1:40], [], flips[40:]:
        encoder.write(piece, running)
    assert encoder.finish() == whole
    assert model.seen.tolist() == [1, 1]
    assert running.seen.tolist() == [101 - flips.sum(), 1 + flips.sum()]
    assert running.predict() == pickle.loads(pickle.dumps(running)).predict()

    running, decoder = mixcode.start(model), mixcode.Decoder(whole)
    assert [decoder.read(running), *decoder.read(running, 99)] == flips.tolist()


def test_a_predictors_own_attributes_mean_nothing_to_the_coder():
    model = PlainCounts()
    model.accuracy, model.dtype, model.alphabet = 0.5, np.float32, "HT"
    for each in model, mixcode.start(model):
        assert mixcode.alphabet(each) == 2
        assert mixcode.decode(mixcode.encode([1, 0], model), each, 2).dtype == np.int64


def test_a_heavy_model_is_started_and_never_copied():
    class Heavy:
        def __init__(self):
            self.uncopyable = threading.Lock()

        def start(self):
            return Counts()

    flips = draw_flips(50)
    assert mixcode.encode(flips, Heavy()) == mixcode.encode(flips, Counts())


def test_an_uncopyable_model_is_told_to_define_start():
    model = PlainCounts()
    model.lock = threading.Lock()
    with pytest.raises(mixcode.ModelError, match="give it a `start`"):
        mixcode.encode([1], model)


class PlainMajority:
    """A code with parts: the commoner value, then the flips."""

    def code(self, channel, symbols):
        common = channel.code(Uniform(2), int(2 * symbols.sum() > len(symbols)), "majority")
        for index in range(len(symbols)):
            symbols[index] = channel.code(Coin(0.1 + 0.8 * common), symbols[index])


@mixcode.native
class Majority(PlainMajority):
    pass


@pytest.mark.parametrize("kind", [Majority, PlainMajority])
def test_a_code_is_written_once_and_its_labels_make_the_ledger(kind):
    flips = np.array([1, 1, 0, 1])
    flips.flags.writeable = False
    ledger = round_trip(flips, kind())
    assert ledger.parts == pytest.approx({"majority": 1, "data": -math.log2(0.9**3 * 0.1)})
    assert ledger.symbol_bits == pytest.approx(-np.log2([0.9, 0.9, 0.1, 0.9]))
    assert ledger.ideal_nats == pytest.approx(ledger.ideal_bits * math.log(2))
    assert str(ledger).splitlines()[1].split() == ["majority", "1.000000", "0.693147"]


class Tensor:
    def __init__(self, array):
        self.array = array

    def __array__(self, dtype=None, copy=None):
        return self.array


def forms_of(flips):
    array = np.array(flips)
    yield from (flips, tuple(flips), iter(flips), bytes(flips), bitarray(flips), Tensor(array))
    yield from (array.astype(kind) for kind in ["?", "i1", ">u2", "u8", "f2", "f8", object])
    yield from (array.repeat(2)[::2], np.asfortranarray(array.reshape(2, -1)))


def test_symbols_come_as_users_have_them():
    flips = draw_flips(20).tolist()
    expected = mixcode.encode(flips, Counts())
    assert all(mixcode.encode(form, Counts()) == expected for form in forms_of(flips))
    for message in expected.tobytes(), bitarray(expected, endian="little"):
        assert mixcode.decode(message, Counts(), (4, 5), np.uint8).ravel().tolist() == flips


@pytest.mark.parametrize("model", [Counts(), PlainCounts(), Coin(0.5), Categorical([1, 1])])
@pytest.mark.parametrize("bad", [2, -1, 256, 2**64, 0.5, math.nan])
def test_a_symbol_outside_the_alphabet_is_named(model, bad):
    with pytest.raises(mixcode.SymbolError, match=rf"symbol {bad} at position 2 is"):
        mixcode.encode([0, 1, bad, 1], model)


def test_positions_count_across_pieces_and_axes():
    flips = np.ones((3, 40_000), int)
    flips[2, 7] = 0
    with pytest.raises(mixcode.SymbolError, match=r"symbol 0 at position \(2, 7\) has probability"):
        mixcode.encode(flips, Coin(1))


@pytest.mark.parametrize(
    "bad",
    [-0.1, 1.1, math.nan, [0, 0], [1, -1], [1, math.nan], [1, math.inf], [], [[1, 1]], None, "1"],
)
def test_a_bad_prediction_is_named(bad):
    with pytest.raises(mixcode.PredictionError, match="prediction at position 1"):
        mixcode.encode([0, 0], Says(0.5, bad))


@pytest.mark.parametrize("bad", [None, 0.5, "mixture", Counts, [Counts()]])
def test_what_is_not_a_model_is_refused(bad):
    with pytest.raises(mixcode.ModelError):
        mixcode.encode([0], bad)


@pytest.mark.parametrize(
    ("count", "error"), [(-1, ValueError), (1.5, TypeError), (None, TypeError)]
)
def test_a_bad_count_is_refused(count, error):
    with pytest.raises(error, match="count"):
        mixcode.decode(b"", Coin(0.5), count)


def test_a_decoded_symbol_must_fit_the_dtype_asked_for():
    with pytest.raises(mixcode.ArgumentError, match="300 does not fit uint8"):
        mixcode.decode(mixcode.encode([300], Uniform(301)), Uniform(301), 1, np.uint8)


def test_a_decoded_value_must_not_overflow_a_narrow_float():
    model = Gaussian(0, 1, 0.5)
    with pytest.raises(mixcode.ArgumentError, match="does not fit float16"):
        mixcode.decode(mixcode.encode([70000.5], model), model, 1, np.float16)


def test_a_failed_call_loses_nothing():
    flips, encoder = draw_flips(3000), mixcode.Encoder()
    encoder.write(flips[:1000], Coin(0.7))
    with pytest.raises(mixcode.SymbolError):
        encoder.write([*draw_flips(5000), 2], Coin(0.1))
    encoder.write(flips[1000:], Coin(0.7))
    assert encoder.finish() == mixcode.encode(flips, Coin(0.7))

    decoder = mixcode.Decoder(encoder.finish())
    with pytest.raises(mixcode.TruncatedError):
        decoder.read(Coin(0.7), 10**6)
    assert np.array_equal(decoder.read(Coin(0.7), 3000), flips)


def test_a_started_model_that_failed_midway_is_not_reused():
    running = mixcode.start(Counts())
    with pytest.raises(mixcode.SymbolError):
        running.update(2)
    with pytest.raises(mixcode.SymbolError):
        mixcode.encode([1, 2], running)
    with pytest.raises(mixcode.ModelError, match="start anew"):
        mixcode.encode([1], running)


@given(st.binary(max_size=40))
def test_wrong_bits_decode_or_raise(noise):
    for model in Frequencies(5), Gaussian(0, 1e-3), Uniform(2**63), Categorical([1, 0, 1e-9] * 9):
        try:
            symbols = mixcode.decode(noise, model, 30)
        except mixcode.FormatError:
            continue
        assert len(mixcode.encode(symbols, model)) <= 8 * len(noise)


def test_threads_share_a_model():
    model, results = Counts(), {}

    def work(seed):
        results[seed] = mixcode.encode(draw_flips(10**5, seed=seed), model)

    threads = [threading.Thread(target=work, args=(seed,)) for seed in range(4)]
    for step in threading.Thread.start, threading.Thread.join:
        list(map(step, threads))
    assert results == {s: mixcode.encode(draw_flips(10**5, seed=s), model) for s in range(4)}
