"""L_E and its derivatives, against central differences and sampled round-off."""

from dataclasses import replace

import numpy as np
import pytest

from mixcode.models.regression.planning.objective.losses import MeanLoss, ScaleLoss, with_sigma
from mixcode.models.regression.planning.objective.moments import Moments, Rows
from mixcode.models.regression.planning.search.descent import Candidate, Workspace
from mixcode.models.regression.v1.noise import Noise
from mixcode.models.regression.v1.perceptron import Perceptron

RNG = np.random.default_rng(0)
ROWS = Rows(np.vstack([np.ones(60), RNG.normal(size=(3, 60))]))
LIVE = ~np.isin(np.arange(14), [2, 8, 10])
NET = Perceptron(4, RNG.normal(size=14) * LIVE, LIVE, (0, -1, 0, 1), inner_shift=1)
TARGETS = RNG.normal(size=60)
NOISE = with_sigma(Noise(60, exponent=3), 0.6)
LOSSES = {
    "gaussian": MeanLoss(TARGETS, NOISE),
    "student": MeanLoss(TARGETS, replace(NOISE, tail=6), np.log(RNG.uniform(0.5, 2, 60))),
    "scale": ScaleLoss(TARGETS**2, replace(NOISE, tail=4)),
}


def central_differences(function, values):
    moves = 1e-6 * np.eye(len(values))
    return np.array([function(values + move) - function(values - move) for move in moves]) / 2e-6


@pytest.mark.parametrize("unrounded", [False, True])
@pytest.mark.parametrize("loss", LOSSES)
def test_gradient_by_weights(loss, unrounded):
    candidate = Candidate(Workspace(ROWS, single_precision=False), NET, LOSSES[loss], unrounded)
    numeric = central_differences(
        lambda weights: candidate.with_weights(weights).nats, NET.weights[LIVE]
    )
    np.testing.assert_allclose(candidate.gradient, numeric, rtol=1e-5)


@pytest.mark.parametrize("loss", LOSSES)
def test_gradient_by_round_off(loss):
    def nats(round_off):
        moments = Moments(NET, ROWS, round_off)
        return LOSSES[loss](moments.mean, moments.variance).nats

    moments = Moments(NET, ROWS, np.full(14, 0.01))
    costs = LOSSES[loss](moments.mean, moments.variance)
    slopes = moments.backward(costs.by_mean, costs.by_variance)[1]
    np.testing.assert_allclose(slopes, central_differences(nats, np.full(14, 0.01)), rtol=1e-5)


def test_both_rules_give_the_moments_of_sampled_round_off():
    steps = NET.steps(0.05)
    shifts = np.random.default_rng(1).uniform(-0.5, 0.5, (2000, 14)) * steps
    outputs = [
        Moments(replace(NET, weights=NET.weights + shift), ROWS, None).mean
        for shift in [*shifts, *-shifts]  # in pairs, so that the mean is accurate
    ]
    propagated = Moments(NET, ROWS, steps**2 / 12)
    exact, (shift, variance) = Moments(NET, ROWS).mean, Moments(NET, ROWS).taylor(steps**2 / 12)
    for moments in (propagated.mean - exact, propagated.variance), (shift, variance):
        np.testing.assert_allclose(moments[0], np.mean(outputs, axis=0) - exact, 0.1, 5e-5)
        np.testing.assert_allclose(moments[1], np.var(outputs, axis=0), rtol=0.1)
