from decimal import Decimal

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mixcode
from mixcode import grid


@given(
    st.integers(-(10**11), 10**11),
    st.sampled_from(["0.1", "0.01", "0.3", "0.25", "2.5", "7e-9", "1e3"]),
)
def test_grid_values_are_the_decimals_that_people_write(step, accuracy):
    value = float(step * Decimal(accuracy))
    assert grid.from_steps(step, float(accuracy)) == value
    assert grid.to_steps(value, float(accuracy)) == step
    assert mixcode.round_to_grid(value + 0.4 * float(accuracy), float(accuracy)) == value


def test_unit_fractions_and_whole_accuracies():
    assert np.array_equal(grid.from_steps(np.arange(256), 1 / 255), np.arange(256) / 255)
    assert mixcode.round_to_grid([-3, 2, 2**62 + 2], 5).tolist() == [-5, 0, 2**62 + 1]
    assert mixcode.round_to_grid([0.5, 1.5, -2.6], 1).tolist() == [0, 2, -3]


def test_a_huge_accuracy_takes_huge_values():
    assert grid.to_steps([3 * 2.0**990], 2.0**990).tolist() == [3]


def test_a_narrow_float_names_its_point():
    assert grid.to_steps(np.float32([0.3]), np.float32(0.1)).tolist() == [3]


@pytest.mark.parametrize("bad", [3 * 0.1, np.nan, np.inf, 1e30])
def test_a_value_off_the_grid_is_named(bad):
    with pytest.raises(mixcode.SymbolError, match="at position 1"):
        grid.to_steps([0.3, bad], 0.1)


@pytest.mark.parametrize("bad", [0, -1, np.nan, np.inf, "0.1", None, [0.1]])
def test_a_bad_accuracy_is_named(bad):
    with pytest.raises(mixcode.ArgumentError, match="accuracy"):
        mixcode.round_to_grid([1], bad)
