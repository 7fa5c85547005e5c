import numpy as np
import pytest
from regression_tables import signal, teacher
from sklearn.utils.estimator_checks import parametrize_with_checks

from mixcode.models.sklearn import NetworkRegressor


@parametrize_with_checks([NetworkRegressor(effort=0.02)])
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(("scale", "shift"), [(1, 0), (np.pi * 1e-9, 0), (np.pi, 1e8)])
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
