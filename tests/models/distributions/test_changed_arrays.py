"""An array that the caller changes after it was checked gives an error, or no longer matters."""

import numpy as np
import pytest
from bitarray import bitarray

import mixcode
from mixcode import models
from mixcode.models import Blend, Categorical, Coin, Gaussian, StudentT, Uniform

TABLE = np.array([[1.0, 2, 3], [3, 2, 1]])


def read_only(array):
    view = array.view()
    view.flags.writeable = False
    return view


def assert_refused(model, count, cause):
    symbols = np.zeros(count, int)
    for use in (
        lambda: mixcode.encode(symbols, model),
        lambda: mixcode.decode(bytes(999), model, count),
    ):
        with pytest.raises(mixcode.PredictionError, match=cause):
            use()


@pytest.mark.parametrize("bad", [10**9, 2, -1])
@pytest.mark.parametrize("table", [TABLE, TABLE.astype(int)], ids=["floats", "converted"])
@pytest.mark.parametrize("count", [1, 5, 100], ids=["single", "in place", "tabulated"])
def test_an_index(count, table, bad):
    index = np.zeros(count, int)
    model = Categorical(table, index=read_only(index))
    index[-1] = bad
    assert_refused(model, count, "index must be a row")
    with pytest.raises(mixcode.PredictionError, match="index must be a row"):
        Blend([model, Uniform(3)], [1, 1])


def test_the_index_of_a_started_model():
    index = np.zeros(5, int)
    started = mixcode.start(Categorical(TABLE, index=index))
    index[:] = 10**9
    with pytest.raises(mixcode.PredictionError, match="index must be a row"):
        mixcode.encode([0] * 5, started)


def test_a_table_that_is_reshaped():
    table = np.ones((1000, 2))
    model = Categorical(table, index=np.full(5, 999))
    table.resize((2, 1000), refcheck=False)
    assert_refused(model, 5, "index must be a row")


@pytest.mark.parametrize(
    ("make", "bad", "cause"),
    [
        (Coin, 2.0, "between 0 and 1"),
        (Coin, np.nan, "between 0 and 1"),
        (Uniform, 0, "size"),
        (Uniform, -9, "size"),
        (lambda array: Categorical(array[:, None]), -1.0, "weights"),
        (lambda array: Categorical(np.ones((len(array), 2)), offset=array), 2**63 - 1, "offset"),
        (lambda array: Gaussian(array, 1), np.inf, "mean"),
        (lambda array: Gaussian(0, array), 0.0, "scale"),
        (lambda array: StudentT(array, 0, 1), np.nan, "dof"),
        (lambda array: Blend([Gaussian(0, 1)], array[:, None]), np.nan, "weights"),
    ],
)
@pytest.mark.parametrize("count", [1, 5])
def test_a_parameter(make, bad, cause, count):
    array = np.ones(count, type(bad))
    model = make(array)
    array[:] = bad
    assert_refused(model, count, cause)


@pytest.mark.parametrize(
    "make",
    [
        lambda array: Blend([Categorical(TABLE, index=array), Gaussian(0, 1)], [1, 1]),
        lambda array: Blend([Uniform(array), Gaussian(0, 1)], [1, 1]),
        lambda array: Blend([Categorical(TABLE, index=array), Uniform(array)], [1, 1]),
        lambda array: models.Mixture([Coin(0.2), Coin(0.7)], prior=array),
    ],
)
def test_what_is_worked_out_at_once_keeps_its_values(make):
    array = np.ones(2, int)
    model = make(array)
    bits = mixcode.encode([0, 1], model)
    array[:] = -(10**9)
    assert mixcode.encode([0, 1], model) == bits


@pytest.mark.parametrize("make", [models.BayesLinear, models.Network, models.Learner])
def test_a_regression_keeps_its_inputs(make):
    inputs = np.arange(8.0).reshape(4, 2)
    assert not np.shares_memory(make(read_only(inputs), 1).inputs, inputs)


@pytest.mark.parametrize("count", [50, 200_000], ids=["short", "long"])
def test_readers_keep_their_bits(count):
    symbols, model = np.arange(count) % 256, Uniform(256)
    stack = mixcode.Stack()
    stack.push(symbols, model)
    stacked, bits = stack.finish(), bitarray(mixcode.encode(symbols, model))
    stack, decoder = mixcode.Stack(stacked), mixcode.Decoder(bits)
    stacked.clear()
    bits.clear()
    assert np.array_equal(decoder.read(model, count), symbols)
    assert np.array_equal(stack.pop(model, count), symbols)
