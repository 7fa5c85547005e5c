"""Logistic mixing."""

import byte_samples
import numpy as np
import pytest
from samples import draws, letters

import mixcode
from mixcode.models import KT, BytePredictor, Categorical, Coin, Gaussian, GeometricMixture, Uniform


def size(symbols, model):
    bits = mixcode.encode(symbols, model)
    assert mixcode.decode(bits, model, len(symbols)).tolist() == list(symbols)
    return len(bits)


class Script:
    """Reads its rows from a list, round and round."""

    def __init__(self, rows):
        self.rows, self.at = rows, 0

    def predict(self):
        return self.rows[self.at % len(self.rows)]

    def update(self, symbol):
        self.at += 1


@pytest.mark.parametrize("alphabet", [1, 2, 5, 16, 37])
def test_it_is_the_softmax_of_weighted_logarithms(alphabet):
    rows = 1.0 + draws(2 * alphabet, 999, "rows").reshape(2, -1) ** 2
    model, symbols = GeometricMixture([Script([row]) for row in rows]), draws(50, alphabet, 0)
    running = mixcode.start(model)
    mixcode.encode(symbols, running)
    chances = rows / rows.sum(axis=1, keepdims=True) + 2**-24 / alphabet
    odds = np.exp(model.weights(symbols) @ np.log(chances))
    assert running.predict() == pytest.approx(odds / odds.sum(), rel=1e-5)


def test_members_that_know_different_things_add_up():
    high, low = [9, 9, 1, 1], [9, 1, 9, 1]
    symbols = 2 * (draws(5000, 10, 0) == 0) + (draws(5000, 10, 1) == 0)
    model = GeometricMixture([Categorical(high), Categorical(low)])
    assert size(symbols, model) < 1.01 * size(symbols, Categorical(np.multiply(high, low)))
    path = model.weights(symbols, every=1000)
    assert path.shape == (6, 2) and path[0].tolist() == [0.5, 0.5]
    assert path[-1] == pytest.approx([1, 1], abs=0.1) and (path[-1] == model.weights(symbols)).all()


def test_a_known_digit_costs_next_to_nothing():
    digits = draws(9 * 500, 10, "digits").reshape(-1, 9) + ord("0")
    data = np.c_[digits, np.full(500, ord("\n"))].ravel()
    rows = [np.arange(256) == byte if n % 10 == 8 else np.ones(256) for n, byte in enumerate(data)]
    engine = BytePredictor()
    saved = size(data, engine) - size(data, GeometricMixture([engine, Script(rows)]))
    assert saved > 0.95 * 500 * np.log2(10)


@pytest.mark.parametrize("guesses", [[101], draws(999, 256, "fool")], ids=["fixed", "random"])
def test_a_loud_fool_is_soon_ignored(guesses):
    data, engine = byte_samples.prose(3000), BytePredictor()
    model = GeometricMixture([engine, Script(np.eye(256)[guesses])])
    assert size(data, model) < 1.01 * size(data, engine)
    assert abs(model.weights(data)[1]) < 0.05


def test_an_abstainer_keeps_its_weight():
    model = GeometricMixture([KT(alphabet=5), Uniform(5)])
    assert model.weights(letters(50_000))[1] == pytest.approx(0.5)


def test_no_zero_rules_a_symbol_out():
    flips = [1] * 20_000 + [0] * 2000
    assert size(flips, GeometricMixture([Coin(1.0), Coin(1.0)])) < 1000


def test_plain_and_compiled_members_give_the_same_bits():
    row, symbols = np.array([4.0, 2, 1, 1, 0]), letters(500)
    plain, native = ([KT(alphabet=5), each] for each in (Script([row]), Categorical(row)))
    mixcode.check_model(GeometricMixture(native))
    assert mixcode.encode(symbols, GeometricMixture(plain)) == mixcode.encode(
        symbols, GeometricMixture(native)
    )


def test_bad_arguments():
    with pytest.raises(mixcode.ArgumentError, match=r"needs an alphabet.*accuracy 1"):
        GeometricMixture([Gaussian(0, 1)])
    with pytest.raises(mixcode.ArgumentError, match="at least 1"):
        GeometricMixture().weights([1], every=0)
    with pytest.raises(mixcode.SymbolError):
        mixcode.encode([5], GeometricMixture([KT(alphabet=5)]))
