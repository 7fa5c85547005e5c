import math

import numpy as np
import pytest
from scipy.stats import multivariate_t

import mixcode
from mixcode.models import BayesLinear

RNG = np.random.default_rng(0)
INPUTS = RNG.normal(size=(200, 3)) @ np.triu(np.ones((3, 3)))  # correlated
TARGETS = np.round(INPUTS @ [0.5, -0.3, 0.2] + RNG.normal(size=200), 3)
MODEL = BayesLinear(INPUTS, 0.001)
STANDARD = np.column_stack([np.ones(200), (INPUTS - INPUTS.mean(axis=0)) / INPUTS.std(axis=0)])


def test_the_mixture_costs_the_marginal_likelihood():
    shape = 0.1 * (np.eye(200) + 4 * STANDARD @ STANDARD.T)
    density = multivariate_t(shape=shape, df=2).logpdf(TARGETS * 1000 / 1024)
    ledger = mixcode.measure(TARGETS, MODEL)
    assert ledger.parts["data"] == pytest.approx(200 * 10 - density / math.log(2), abs=0.01)


def test_the_two_part_code_is_longer_by_the_predicted_gap():
    two_part = [mixcode.measure(TARGETS, MODEL.two_part(key)).ideal_bits for key in range(500)]
    gap = np.mean(two_part) - mixcode.measure(TARGETS, MODEL).ideal_bits
    information = STANDARD.T @ STANDARD + np.eye(4) / 4
    correlation = np.log2(information.diagonal().prod() / np.linalg.det(information)) / 2
    assert gap > 0
    assert gap == pytest.approx(0.2546 * 5 + correlation, abs=0.5)


@pytest.mark.parametrize("make", [BayesLinear, lambda *args: BayesLinear(*args).two_part(3)])
@pytest.mark.parametrize(
    ("inputs", "targets"),
    [
        (INPUTS, TARGETS),
        (INPUTS[:2], TARGETS[:2]),
        (np.ones((50, 2)), np.full(50, 3.0)),
        (INPUTS, np.where(np.arange(200) == 5, 1e9, TARGETS)),
    ],
)
def test_round_trip(make, inputs, targets):
    bits = mixcode.encode(targets, make(inputs, 0.001))
    np.testing.assert_array_equal(mixcode.decode(bits, make(inputs, 0.001), len(targets)), targets)
