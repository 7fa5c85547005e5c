import copy
import pickle

import numpy as np
import pytest
from bitarray import bitarray
from hypothesis import given
from hypothesis import strategies as st

import mixcode
from mixcode import Stack
from mixcode.models import (
    KT,
    Blend,
    Categorical,
    Coin,
    FromCDF,
    Gaussian,
    Laplace,
    Logistic,
    StudentT,
    Uniform,
)

RANDOM = np.random.default_rng(0)
COUNT = 300
ROWS = RANDOM.exponential(size=(COUNT, 37)) * (RANDOM.random((COUNT, 37)) < 0.7)
SCALES = np.exp(RANDOM.uniform(-6, 12, COUNT))
MEANS = RANDOM.normal(0, 99, COUNT)


def cauchy(x):
    return 0.5 + np.arctan(x) / np.pi


MODELS = {
    "coin": Coin(RANDOM.random(COUNT).round(1)),
    "uniform": Uniform(RANDOM.integers(1, 2 ** RANDOM.integers(1, 63, COUNT))),
    "one row": Categorical([0, 3, 1e-20, 0, 7, 0]),
    "rows": Categorical(ROWS),
    "logits": Categorical(logits=(9 * ROWS).astype(np.float32)),
    "indexed": Categorical(ROWS[:3], index=np.arange(COUNT) % 3, offset=[-5, 0, 9]),
    "gaussian": Gaussian(MEANS, SCALES),
    "on a grid": Gaussian(MEANS, SCALES, 0.1),
    "far and wide": Gaussian(1e18, 1e17),
    "laplace": Laplace(MEANS, SCALES),
    "logistic": Logistic(MEANS, SCALES),
    "student": StudentT(2, MEANS, SCALES),
    "blend": Blend([Gaussian(0, 1), Laplace(0, 9)], [9, 1]),
    "finite blend": Blend([Categorical(ROWS), Uniform(37)], [9, 1]),
    "cdf": FromCDF(cauchy),
}
each_model = pytest.mark.parametrize("model", MODELS.values(), ids=MODELS)


def noise(size=9000):
    return np.random.default_rng(1).bytes(size)


def pointing_at(point):
    """A stack from which the next symbol is the one whose share holds `point`."""
    state = (point - 0x9E3779B9) % 2**32 + (12345 << 40)
    return bitarray(f"{state:b}"[::-1])


@each_model
def test_popping_and_pushing_restores_any_bits(model):
    ends = [pointing_at(point) for point in (0, 1, 2, -2000, -300, -2, -1)]
    for bits in None, noise(), noise(3), b"\xff" * 2000, bytes(99) + b"\1", bytes(5), *ends:
        stack = Stack(bits)
        before = stack.finish()
        symbols = stack.pop(model, COUNT)
        stack.push(symbols, model)
        assert stack.finish() == before
        assert bits is None or before.tobytes() == bytes(bits)


@each_model
def test_pushed_symbols_come_back_in_order_at_their_ideal_length(model):
    symbols, stack = Stack(noise()).pop(model, COUNT), Stack()
    stack.push(symbols, model)
    assert len(stack) == len(stack.finish())
    assert -2 < len(stack) - mixcode.measure(symbols, model).ideal_bits < 34
    reader = Stack(stack.finish().tobytes())
    assert np.array_equal(reader.pop(model, COUNT), symbols)
    assert not reader.finish().any()


@pytest.mark.parametrize("family", [Gaussian, Laplace, Logistic])
@given(
    value=st.integers(-(2**63), 2**63 - 1) | st.integers(-99, 99),
    mean=st.floats(-1e19, 1e19) | st.floats(-9, 9),
    scale=st.floats(1e-300, 1e300) | st.floats(0.01, 30),
    below=st.binary(max_size=12),
)
def test_any_whole_number_can_be_pushed(family, value, mean, scale, below):
    stack, model = Stack(below), family(mean, scale)
    before = stack.finish()
    stack.push(value, model)
    assert stack.pop(model) == value
    assert stack.finish() == before


def test_noise_pops_as_samples_of_the_model():
    stack = Stack(noise(100_000))
    values = stack.pop(Gaussian(3, 2, 0.01), 20_000)
    assert abs(values.mean() - 3) < 0.05
    assert abs(values.std() - 2) < 0.05
    shares = np.bincount(stack.pop(Categorical([1, 0, 3]), 20_000)) / 20_000
    assert np.allclose(shares, [0.25, 0, 0.75], atol=0.01)


def test_an_empty_stack_gives_likely_symbols():
    assert np.abs(Stack().pop(Gaussian(0, 1, 0.001), 99)).max() < 2


def test_the_last_call_in_is_the_first_out():
    stack, grid = Stack(), np.arange(6).reshape(2, 3)
    stack.push(grid, Gaussian([0, 1, 2], 2))
    stack.push(1, Coin(0.1))
    stack.push([], Uniform(3))
    stack.push([0, 0, 1, 0], KT())
    assert stack.pop(KT(), 4).tolist() == [0, 0, 1, 0]
    assert type(flip := stack.pop(Coin(0.1))) is int
    assert flip == 1
    popped = stack.pop(Gaussian([0, 1, 2], 2), (2, 3), np.int8)
    assert popped.dtype == np.int8
    assert np.array_equal(popped, grid)
    assert len(stack) == 0


@pytest.mark.parametrize(
    ("symbols", "model"),
    [
        ([0, 1, 2], Coin(0.5)),
        ([0, 0, 1], Categorical([1, 0])),
        ([0, 0.5], Gaussian(0, 1)),
        ([0, 1], Gaussian([0, 0, 0], 1)),
        ([0], Gaussian),
    ],
)
def test_errors_are_the_encoders_and_change_nothing(symbols, model):
    with pytest.raises(mixcode.MixcodeError) as expected:
        mixcode.encode(symbols, model)
    stack = Stack(noise(20))
    with pytest.raises(expected.type) as found:
        stack.push(symbols, model)
    assert str(found.value) == str(expected.value)
    assert stack.finish().tobytes() == noise(20)


def test_a_pop_that_fails_changes_nothing():
    stack = Stack(noise(200))
    with pytest.raises(mixcode.PredictionError):
        stack.pop(FromCDF(lambda x, a: a * cauchy(x), [1] * 50 + [np.nan]), 51)
    with pytest.raises(mixcode.MixcodeError):
        stack.pop(Uniform(1000), 50, np.uint8)
    assert stack.finish().tobytes() == noise(200)


def test_copies_go_their_own_way():
    stack = Stack(noise(50))
    for other in copy.copy(stack), pickle.loads(pickle.dumps(stack)):
        other.pop(Uniform(256), 20)
        other.push([1] * 99, Coin(0.5))
        assert len(other) != len(stack)
        assert stack.finish().tobytes() == noise(50)
