"""The order of a table's columns changes no fit."""

import numpy as np
import pytest
from click.testing import CliRunner

import mixcode
from mixcode.cli.lab import main
from mixcode.models import Network
from mixcode.models.sklearn import NetworkRegressor

RANDOM = np.random.default_rng(0)
INPUTS = RANDOM.normal(size=(300, 4)).round(2)
NOISE = RANDOM.normal(size=300) * np.exp(INPUTS[:, 3])
TARGETS = (60 * np.tanh(2 * INPUTS[:, 0] - INPUTS[:, 2]) + 9 * INPUTS[:, 1] + 3 * NOISE).round()
ORDER = [2, 0, 3, 1]


def test_the_network_is_the_same():
    first, second = (Network(x, effort=0.1).fit(TARGETS) for x in (INPUTS, INPUTS[:, ORDER]))
    assert first.hidden and "varying" in first.noise
    assert first.sizes == second.sizes
    assert np.array_equal(first.weights.inner[:, ORDER], second.weights.inner)
    bits = mixcode.encode(TARGETS, second)
    assert len(bits) == pytest.approx(first.expected_bits, abs=25)
    assert np.array_equal(mixcode.decode(bits, Network(INPUTS[:, ORDER]), 300), TARGETS)


def test_the_estimator_predicts_the_same():
    first, second = (
        NetworkRegressor(effort=0.1).fit(x, TARGETS).predict(x, return_std=True)
        for x in (INPUTS, INPUTS[:, ORDER])
    )
    np.testing.assert_allclose(first, second, rtol=1e-6)


def test_mixlab_writes_the_same_file(tmp_path):
    table, output, files = tmp_path / "table.csv", tmp_path / "y.mix", set()
    for order in [0, 1, 2, 3], ORDER:
        header = ",".join("abcd"[column] for column in order) + ",y"
        np.savetxt(table, np.c_[INPUTS[:, order], TARGETS], "%g", ",", header=header, comments="")
        arguments = ["fit", str(table), "--target", "y", "--effort", "0.1", "-f", "-o", str(output)]
        assert CliRunner().invoke(main, arguments).exit_code == 0
        files.add(output.read_bytes())
    assert len(files) == 1
