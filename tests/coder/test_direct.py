"""The direct way gives the general way's bits and errors, for whatever it is handed."""

import copy
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mixcode
from mixcode.models import Categorical, Coin, Gaussian, Laplace, Logistic, StudentT, Uniform
from mixcode.runtime.messages import coders

RANDOM = np.random.default_rng(0)
MEANS, SCALES, SYMBOLS = (
    RANDOM.normal(size=40),
    RANDOM.uniform(1, 3, 40),
    RANDOM.integers(2, size=40),
)
ROWS = RANDOM.uniform(0.1, 1, (40, 37))
ROWS[::3, 5:9] = 0
MODELS = {
    "coin": lambda at: Coin(SCALES[at] / 4),
    "uniform": lambda at: Uniform((2 + 50 * SCALES).astype(np.uint16)[at]),
    "gaussian": lambda at: Gaussian(MEANS[at], SCALES.astype(np.float32)[at]),
    "laplace": lambda at: Laplace(MEANS[at], 2, 0.5),
    "logistic": lambda at: Logistic(0, SCALES[at]),
    "student": lambda at: StudentT(3, MEANS[at], SCALES[at]),
    "weights": lambda at: Categorical(ROWS.astype(np.float32)[at]),
    "counts": lambda at: Categorical((ROWS * 99).astype(np.int16)[at]),
    "logits": lambda at: Categorical(logits=np.where(ROWS, ROWS * 9, -np.inf)[at]),
    "one-row": lambda at: Categorical(ROWS[0]),
}


def generally(model):
    model = copy.copy(model)
    model.direct = None
    return model


@pytest.fixture
def only_directly(monkeypatch):
    return lambda: monkeypatch.setattr(coders, "driver_for", None)


@pytest.mark.parametrize("name", MODELS)
def test_calls_of_any_size_give_the_general_bits(name, only_directly):
    make = MODELS[name]
    expected = mixcode.encode(SYMBOLS, generally(make(...)))
    only_directly()
    runs = [0, slice(1, 2), 2, slice(3, 13), slice(13, 40)]
    encoder = mixcode.Encoder()
    for run in runs:
        encoder.write(SYMBOLS[run], make(run))
    assert (encoder.finish(), encoder.position) == (expected, 40)
    decoder = mixcode.Decoder(expected)
    for run in runs:
        assert np.array_equal(decoder.read(make(run), SYMBOLS[run].shape), SYMBOLS[run])


def test_long_and_strided_arrays_go_directly_too(only_directly):
    thetas, flips = RANDOM.random((2_200_000, 2))[::-1, 0], RANDOM.random(2_200_000) < 0.5
    expected = mixcode.encode(flips, generally(Coin(thetas)))
    only_directly()
    assert mixcode.encode(flips, Coin(thetas)) == expected
    assert np.array_equal(mixcode.decode(expected, Coin(thetas), len(flips), np.uint8), flips)


def outcome(work):
    try:
        return work()
    except mixcode.MixcodeError as error:
        return type(error), str(error)


DTYPES = st.sampled_from([*"?bBhHiIlLqQefdg", ">i4", ">f8", "O"])
EDGES = [0, 1, -1, 2, 127, -128, 255, 2**15, -(2**31), 2**53 + 1, 2**63 - 1, -(2**63)]


@st.composite
def numbers(draw, values):
    shape = draw(st.sampled_from([(), (1,), (3,), (1, 3), (2, 1), (2, 3)]))
    chosen = [draw(st.sampled_from(values)) for _ in range(int(np.prod(shape)))]
    with np.errstate(all="ignore"):
        array = np.reshape(chosen, shape).astype(draw(DTYPES))
    return draw(st.sampled_from([array, array[()], array.tolist(), np.asfortranarray(array)]))


@pytest.mark.parametrize("accuracy", [1, 0.5])
@given(numbers([*EDGES, 0.5]), numbers(EDGES), numbers([1, 3, 200, 0]))
def test_any_arguments_meet_the_same_fate(accuracy, symbols, mean, scale):
    def round_trip(way):
        model = way(Gaussian(mean, scale, accuracy))
        bits = mixcode.encode(symbols, model)
        return bits, mixcode.decode(bits, model, np.shape(symbols)).tolist()

    assert outcome(lambda: round_trip(copy.copy)) == outcome(lambda: round_trip(generally))


@given(st.sampled_from(EDGES), DTYPES)
def test_a_symbol_is_read_into_any_dtype_that_holds_it(symbol, dtype):
    model = Gaussian(0, 100)
    bits = mixcode.encode([symbol], model)
    ours, theirs = (
        outcome(lambda way=way: mixcode.decode(bits, way, 1, dtype).tolist())
        for way in (model, generally(model))
    )
    assert ours == theirs


def test_a_refused_call_adds_nothing():
    encoder = mixcode.Encoder()
    encoder.write([1, 0], Coin(0.3))
    for bad in np.array([1] * 999 + [2]), None, np.array([1] * 1_100_000 + [2]):
        with pytest.raises(mixcode.SymbolError):
            encoder.write(bad, Coin(0.3))
    assert encoder.finish() == mixcode.encode([1, 0], Coin(0.3))


def test_a_model_that_has_moved_on_or_is_a_subclass_goes_the_general_way():
    class Wider(Gaussian):
        def single(self):
            return Gaussian(0, 50).single()

    moved = Coin(np.array([0.5, 0.01]))
    moved.update(1)
    assert mixcode.encode([1], moved) == mixcode.encode([1], Coin(0.01))
    assert mixcode.encode([9], Wider(0, 1)) == mixcode.encode([9], Gaussian(0, 50))


def test_a_model_keeps_its_way_when_pickled(only_directly):
    model = Laplace(MEANS, 2, 0.5)
    expected = mixcode.encode(SYMBOLS, model)
    only_directly()
    assert mixcode.encode(SYMBOLS, pickle.loads(pickle.dumps(model))) == expected
