import functools
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from plugins import Says, round_trip
from scipy import stats

import mixcode
from mixcode.models import Blend, FromCDF, Gaussian, Laplace, Logistic, StudentT

FAMILIES = {
    "Gaussian": (Gaussian, stats.norm),
    "Laplace": (Laplace, stats.laplace),
    "Logistic": (Logistic, stats.logistic),
    "StudentT": (functools.partial(StudentT, 2.5), functools.partial(stats.t, 2.5)),
}
families = pytest.mark.parametrize(("ours", "theirs"), FAMILIES.values(), ids=FAMILIES)


def bin_bits(shape, values, accuracy=1):
    """From the lower tail, where a symmetric CDF keeps its digits."""
    mirrored = shape.median() - np.abs(values - shape.median())
    return -np.log2(shape.cdf(mirrored + accuracy / 2) - shape.cdf(mirrored - accuracy / 2))


@families
@pytest.mark.parametrize("scale", [1e-6, 0.1, 1, 200, 1e4, 1e9])
def test_real_lengths_are_next_to_the_ideal_at_every_scale(ours, theirs, scale):
    means = np.random.default_rng(1).uniform(-50, 50, 20_000)
    shape = theirs(means, scale)
    values = np.rint(shape.rvs(random_state=2)).astype(np.int64)
    ledger = round_trip(values, ours(means, scale))
    assert ledger.symbol_bits == pytest.approx(bin_bits(shape, values), abs=1e-4)
    assert ledger.coded_bits <= ledger.ideal_bits * 1.00001 + 3


@families
@given(
    st.lists(st.integers(-(2**63), 2**63 - 1), min_size=2, max_size=5),
    st.floats(allow_nan=False, allow_infinity=False),
    st.floats(0, exclude_min=True, allow_infinity=False),
)
def test_every_integer_can_be_coded_under_any_parameters(ours, theirs, values, mean, scale):
    ledger = round_trip(values, ours(np.full(len(values), mean), scale))
    assert 0 <= ledger.ideal_bits < math.inf
    assert ledger.coded_bits < 230 * len(values)


def test_an_outlier_takes_an_escape_and_is_truly_priced():
    ledger = round_trip([1, 10**9, 60], Gaussian(0, 3))
    assert ledger.coded_bits < 130
    assert ledger.symbol_bits[1] == pytest.approx(
        -stats.norm.logsf((10**9 - 0.5) / 3) / math.log(2)
    )
    assert ledger.symbol_bits[2] == pytest.approx(bin_bits(stats.norm(0, 3), np.array(60)))


@given(st.floats(0.05, 1e5), st.integers(-300, 300))
def test_student_t_at_any_degrees_of_freedom(dof, value):
    expected = bin_bits(stats.t(dof, 0.3, 10), np.array([value, 0]))
    assert round_trip([value, 0], StudentT([dof, dof], 0.3, 10)).symbol_bits == pytest.approx(
        expected
    )


def test_values_on_a_grid_come_back_equal():
    model, values = Gaussian(0, 1, accuracy=0.1), [0.3, -0.7, 123456.7]
    round_trip(values, model)
    bits = mixcode.encode(np.float32(values), model)
    assert bits == mixcode.encode(values, model)
    assert np.array_equal(mixcode.decode(bits, model, 3, np.float32), np.float32(values))
    assert round_trip([-10, 25], Gaussian(0, 20, accuracy=5)).coded_bits < 11


@pytest.mark.parametrize(("bad", "accuracy"), [(3 * 0.1, 0.1), (np.nan, 0.1), (0.5, 1), (7, 5)])
def test_nothing_is_rounded_in_silence(bad, accuracy):
    with pytest.raises(mixcode.SymbolError, match=f"symbol {bad} at position 1"):
        mixcode.encode([0, bad], Gaussian(0, 1, accuracy))


@pytest.mark.parametrize("accuracy", [1e-3, 1e-6, 1e-12])
def test_a_fine_grid_costs_the_density_times_the_accuracy(accuracy):
    values = mixcode.round_to_grid(np.linspace(-6, 6, 50), accuracy)
    nats = -np.sum(stats.norm.logpdf(values, 1, 2) + math.log(accuracy))
    assert round_trip(values, Gaussian(1, 2, accuracy)).ideal_nats == pytest.approx(nats, abs=1e-5)


def test_parameters_broadcast_and_calls_may_be_split():
    random = np.random.default_rng(0)
    means, scales = (
        random.normal(size=(3, 1, 1)).astype("f2"),
        random.random(20_000).astype("f4") + 1,
    )
    values = random.integers(-3, 3, (3, 2, 20_000), np.int8)
    encoder = mixcode.Encoder()
    for plane, mean in zip(values, means.ravel(), strict=True):
        for row in plane:
            encoder.write(row[0], Gaussian(mean, scales[0]))
            encoder.write(row[1:], Gaussian(mean, scales[1:]))
    assert encoder.finish() == mixcode.encode(values, Gaussian(means, scales))


def test_a_blend_is_the_weighted_sum_for_each_symbol():
    random = np.random.default_rng(0)
    first, means = random.random(5000), random.normal(size=5000)
    narrow, wide = stats.norm(means, 0.3), stats.laplace(0, 1e9)
    drawn = np.where(random.random(5000) < first, narrow.rvs(random_state=1), wide.rvs(5000, 2))
    values, components = np.rint(drawn).astype(int), [Gaussian(means, 0.3), Laplace(0, 1e9)]
    ledger = round_trip(values, Blend(components, [3 * first, 3 * (1 - first)]))
    with np.errstate(divide="ignore"):
        masses = first * 2 ** -bin_bits(narrow, values) + (1 - first) * 2 ** -bin_bits(wide, values)
    assert ledger.symbol_bits == pytest.approx(-np.log2(masses), abs=1e-4)
    assert ledger.coded_bits <= ledger.ideal_bits * 1.00001 + 3
    stacked = Blend(components, np.stack([3 * first, 3 * (1 - first)], axis=-1))
    assert len(mixcode.encode(values, stacked)) == ledger.coded_bits


class PlainWalk:
    def __init__(self):
        self.last = 0.0

    def predict(self):
        parts = Gaussian(self.last, 0.5, 0.01), Gaussian(self.last, 5.0, accuracy=0.01)
        return Blend(parts, (9.0, 1.0))

    def update(self, value):
        self.last = value


@mixcode.native
class Walk(PlainWalk):
    pass


def test_a_predictor_may_return_a_distribution():
    values = mixcode.round_to_grid(np.random.default_rng(0).normal(0, 0.5, 50).cumsum(), 0.01)
    assert round_trip(values, Walk()).coded_bits < 8.5 * len(values)
    assert mixcode.encode(values, PlainWalk()) == mixcode.encode(values, Walk())
    round_trip([1, 0.5, -7], Says(0.5, Gaussian(0, 1, 0.5), Gaussian(0, 9)))


@mixcode.native
class Sigmoid:
    def cdf(self, x):
        return 0.5 + 0.5 * x / (1 + abs(x))


def test_a_users_own_cdf():
    values, rates = np.array([0, 3, 9, 40]), np.array([1.0, 2.0, 5.0, 30.0])
    ledger = round_trip(values, FromCDF(stats.poisson.cdf, rates))
    assert ledger.symbol_bits == pytest.approx(-stats.poisson.logpmf(values, rates) / math.log(2))
    assert ledger.coded_bits < ledger.ideal_bits + 2.01
    assert round_trip([-5, 10**15], FromCDF(stats.poisson(3))).ideal_bits < 300
    assert round_trip([0], FromCDF(Sigmoid())).ideal_bits == pytest.approx(math.log2(3))


@given(st.lists(st.integers(-99, 99), max_size=5))
def test_a_cdf_that_is_not_monotonic_still_decodes(values):
    round_trip(values, FromCDF(lambda x: math.sin(x) ** 2))


@pytest.mark.parametrize(
    ("make", "complaint"),
    [
        (
            lambda: Gaussian(0, [1, 0, 1]),
            "scale must be finite and positive, but is 0 at position 1",
        ),
        (lambda: Laplace(0, -1), "scale must"),
        (lambda: Gaussian([0, 0, np.nan], 1), "mean must be finite, but is nan at position 2"),
        (lambda: Gaussian([0, 0], [1, 1, 1]), r"mean \(2,\), scale \(3,\)"),
        (lambda: Gaussian(np.zeros((2, 3)), 1), r"mean of shape \(2, 3\).* shape \(3,\)"),
        (lambda: Gaussian(0, 1, accuracy=0), "accuracy must"),
        (lambda: StudentT(0, 0, 1), "dof must"),
        (lambda: Blend([], []), "at least one component"),
        (lambda: Blend([Gaussian(0, 1)] * 2, [1, -1]), "weights must .* position 1"),
        (lambda: Blend([Gaussian(0, 1)] * 2, [1, 1, 1]), "one entry a component"),
        (lambda: Blend([Gaussian(0, 1), Gaussian(0, 1, 0.1)], [1, 1]), "has accuracy 0.1"),
        (lambda: FromCDF(lambda x: math.nan), "CDF must give values from 0 to 1.*position 0"),
    ],
)
def test_bad_parameters_are_named_with_their_position(make, complaint):
    with pytest.raises(mixcode.MixcodeError, match=complaint):
        mixcode.encode([0, 0, 0], make())
