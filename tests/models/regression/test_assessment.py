import math

import numpy as np
import pytest
from regression_tables import ACCURACY, BIASES, INNER, OUTPUT, teacher

from mixcode.errors import ArgumentError
from mixcode.models import Network
from mixcode.models.regression import Weights

INPUTS, TARGETS = teacher(3, 500)
TRUE = Weights(0.0, np.zeros(4), INNER, BIASES, OUTPUT)


def test_fitted_weights_are_in_the_table_units_and_assess_alike():
    inputs = INPUTS * [1, 100, 0.01, 1] + [5, -300, 0, 1]
    model = Network(inputs, ACCURACY)
    fitted = model.fit(TARGETS + 40)
    offset, direct, inner, biases, output = fitted.weights
    by_hand = offset + inputs @ direct + np.tanh(inputs @ inner.T + biases) @ output
    np.testing.assert_allclose(by_hand, fitted.predict(inputs).mean)
    assessed = model.assess(TARGETS + 40, fitted.weights)
    assert assessed.expected_bits == pytest.approx(fitted.expected_bits, abs=0.5)
    assert assessed.taylor_bits == pytest.approx(assessed.expected_bits, abs=1)


def test_best_accuracy_is_the_root_of_twelve_over_the_information():
    assessed = Network(INPUTS, ACCURACY).assess(TARGETS, TRUE)
    units = np.tanh(INPUTS @ INNER.T + BIASES)
    slopes = (1 - units**2) * OUTPUT
    assert assessed.accuracies.offset == pytest.approx(0.1 * math.sqrt(12 / 500), rel=0.1)
    expected = 0.1 * np.sqrt(12 / (units**2).sum(axis=0))
    np.testing.assert_allclose(assessed.accuracies.output, expected, rtol=0.1)
    expected = 0.1 * np.sqrt(12 / (slopes**2).sum(axis=0))
    np.testing.assert_allclose(assessed.accuracies.biases, expected, rtol=0.1)
    assert np.isinf(assessed.accuracies.inner[INNER == 0]).all()
    assert not assessed.bits.inner[INNER == 0].any()
    assert (assessed.bits.inner[INNER != 0] > 4).all()


def test_worse_weights_give_a_longer_message():
    model = Network(INPUTS, ACCURACY)
    true = model.assess(TARGETS, TRUE).expected_bits
    assert model.assess(TARGETS, TRUE._replace(output=OUTPUT * 1.2)).expected_bits > true + 100
    assert model.assess(TARGETS, Weights(0.0, np.zeros(4))).expected_bits > true + 1000


def test_misshapen_weights_are_named():
    with pytest.raises(ArgumentError, match=r"inner must be shaped \(3, 4\)"):
        Network(INPUTS, ACCURACY).assess(TARGETS, TRUE._replace(inner=INNER.T))
