"""The planners' shared searches, against plain statements of what they find."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mixcode.models.arrays.planning.planner import SurveyPlanner
from mixcode.models.arrays.v1.domain import Domain
from mixcode.models.survey import selection, sentinels
from mixcode.models.survey.grids import tally_decimals
from mixcode.models.survey.histogram import Histogram
from mixcode.models.survey.numbering import distances_back, number_values
from mixcode.models.survey.steps import common_step, trend_lengths

INT64 = st.integers(-(2**63), 2**63 - 1)


@given(st.lists(INT64, min_size=1, max_size=5), st.sampled_from([1, 6, 10**9, 2**62]))
def test_the_common_step_divides_every_distance(values, step):
    values = [int(math.copysign(1, value)) * (abs(value) // step * step) for value in values]
    divisor = math.gcd(*(value - values[0] for value in values))
    assert common_step(np.array(values)) == (divisor if 0 < divisor < 2**63 else 1)


def test_a_trend_is_followed_until_differences_stop_shrinking():
    lengths = trend_lengths(np.arange(200) ** 3, np.arange(10, 200), 7, 1.0)
    assert lengths[2:] == pytest.approx([math.log2(13), 0, 0], abs=0.01)


@given(st.lists(INT64 | st.integers(0, 3), min_size=2))
def test_values_are_numbered_in_order_of_first_use(values):
    firsts = list(dict.fromkeys(values))
    distinct, numbers = number_values(np.array(values), len(firsts), probes=len(firsts))
    assert distinct.tolist() == firsts and distinct[numbers].tolist() == values
    assert not len(number_values(np.array(values), len(firsts) - 1)[0])


def test_ranks_ignore_what_is_masked():
    keys = np.array([2**40, -5, 77, 2**40, 3])
    ranks = Histogram.of(keys[keys != 77]).ranks(keys, keys == 77)
    assert ranks.tolist() == [2, 0, 0, 2, 1]


def test_a_distance_may_be_kept_while_it_holds():
    numbers = np.array([0, 1, 1, 0, 1, 1])
    assert distances_back(numbers, 2).tolist() == [0, 0, 1, 3, 2, 1]
    assert distances_back(numbers, 2, in_runs=True).tolist() == [0, 0, 1, 3, 3, 3]


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_decimals_are_counted_up_to_the_places_that_hold_all(dtype):
    assert tally_decimals(np.array([3, 0.1, 2.57, 1.003], dtype)) == [[1, 2, 3, 4]] * 2


def test_selection_finds_the_true_columns_and_their_least_squares_weights():
    rows = np.random.default_rng(0).normal(size=(500, 8))
    rows[:, 6] = rows[:, 2]
    rows[:, 0] = 5 * rows[:, 2] - 2 * rows[:, 4] + 0.01 * rows[:, 0]
    state, order, savings = selection.new_state(8, 7), np.zeros(7, np.int64), np.zeros(7)
    assert selection.select(np.tril(rows.T @ rows).ravel(), 0, state, order, savings) == 6
    assert order[:2].tolist() == [2, 4] and 6 not in order
    assert savings[1] > 7 and savings[2:].max() < 0.02
    selection.fill_weights(state, order[:2], weights := np.empty(8))
    assert weights[[2, 4]] == pytest.approx(np.linalg.lstsq(rows[:, [2, 4]], rows[:, 0])[0])


@pytest.mark.parametrize("fill", [-9999.0, 1e20])
def test_a_far_value_is_a_sentinel_and_a_fill_once_it_is_repeated(fill):
    values = np.random.default_rng(0).normal(size=900)
    for count in 0, 1, 2:
        histogram = Histogram.of(np.append(values, [fill] * count))
        assert sentinels.find_sentinels(histogram).tolist() == [fill][:count]
        rank = sentinels.far_fill(histogram.values, histogram.counts)
        assert rank is None if count < 2 else histogram.values[rank] == fill


def test_a_constant_plane_has_the_step_that_spares_it_a_method():
    keys = np.full(50, 7)
    assert SurveyPlanner().integers(keys, Domain(keys.shape)).origin_and_step() == (7, 0)
