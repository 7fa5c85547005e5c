import numpy as np
import pytest
from regression_tables import signal, teacher
from sklearn.utils.estimator_checks import parametrize_with_checks

from mixcode.models.sklearn import NetworkRegressor


@parametrize_with_checks([NetworkRegressor(effort=0.02)])
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    ("scale", "shift"), [(1, 0), (np.pi * 1e-9, 0), (np.pi, 1e8), (2e30, 0), (1e-305, 0)]
)
def test_any_real_targets_are_learnt(scale, shift):
    inputs, targets = teacher(1, 300)
    regressor = NetworkRegressor().fit(inputs, targets * scale + shift)
    mean, std = regressor.predict(inputs, return_std=True)
    assert regressor.hidden_ == 1
    assert np.abs((mean - shift) / scale - signal(inputs, 1)).mean() < 0.02
    assert np.median(std) == pytest.approx(0.1 * scale, rel=0.15)


def test_accuracy_defaults_to_the_last_decimal():
    inputs, targets = teacher(0, 50)
    assert NetworkRegressor().fit(inputs, targets).accuracy_ == 0.01
    assert NetworkRegressor().fit(inputs, targets > 0).accuracy_ == 1
    assert NetworkRegressor().fit(inputs, targets.astype(np.float32)).accuracy_ == 0.01


def test_detail_beside_a_large_step_is_kept():
    inputs, targets = teacher(0, 50)
    regressor = NetworkRegressor(max_hidden=0).fit(inputs, targets + 1e4 * (inputs[:, 0] > 0))
    assert regressor.accuracy_ == 0.01


def test_a_fill_value_does_not_blur_the_other_targets():
    inputs, targets = teacher(1, 100)
    targets[3] = 1e36
    regressor = NetworkRegressor().fit(inputs, targets)
    assert regressor.accuracy_ == 0.01
    assert np.abs(regressor.predict(inputs) - signal(inputs, 1)).mean() < 0.05


def test_round_targets_are_not_taken_for_coarse_ones():
    assert NetworkRegressor().fit([[0], [1], [2]], [300, 300, 300]).accuracy_ == 1


def test_targets_above_a_floor_are_not_taken_for_noise():
    inputs, _ = teacher(0, 120)
    targets = np.maximum(inputs[:, 0] - 0.5, 0)
    assert NetworkRegressor(effort=0.1).fit(inputs, targets).score(inputs, targets) > 0.99
