from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mixcode
from mixcode.models import ArrayModel
from mixcode.models.arrays.v1.structure.quantizers import quantizer_for

REALS = ["f2", "f4", ">f8", "i1", "u1", ">i2", "u4", "i8", "u8"]
RELATIVE = st.floats(-18, -0.01).map(lambda power: 10**power)


def pack(array, relative, error=None, exact=()):
    return mixcode.compress_array(array, max_error=error, exact=exact, relative_error=relative)


def again(array, *bounds, **options):
    return mixcode.decompress_array(pack(array, *bounds, **options))


def every_size(dtype, seed, count=300):
    """Random bits, moved right by random amounts, and the ends of the range."""
    dtype, rng = np.dtype(dtype), np.random.default_rng(seed)
    native, unsigned = dtype.newbyteorder("="), f"u{dtype.itemsize}"
    bits = np.frombuffer(rng.bytes(count * dtype.itemsize), unsigned)
    bits = bits >> (rng.integers(0, 8 * dtype.itemsize, count) * (np.arange(count) % 2)).astype(
        unsigned
    )
    limits = np.finfo(native) if dtype.kind == "f" else np.iinfo(native)
    ends = np.array([limits.min, limits.max, 0, -0.0 if dtype.kind == "f" else 1], native)
    return np.concatenate((bits.view(native), -bits[:50].view(native), ends)).astype(dtype)


def assert_within(array, back, relative, error=0):
    finite = np.isfinite(array)
    assert back[~finite].tobytes() == array[~finite].tobytes()
    for old, new in zip(array[finite].tolist(), back[finite].tolist(), strict=True):
        allowed = max(Fraction(error), Fraction(relative) * abs(Fraction(old)))
        assert abs(Fraction(old) - Fraction(new)) <= allowed


def waves(shape=(100, 120)):
    rows, columns = np.indices(shape)
    noise = np.random.default_rng(0).normal(size=shape)
    return (np.sin(rows / 9) * np.cos(columns / 13) + noise / 100).astype("f4")


@settings(max_examples=120)
@given(st.sampled_from(REALS), RELATIVE, st.none() | st.floats(-45, 45), st.integers(0, 99))
def test_every_value_meets_the_looser_bound_also_when_written_again(dtype, relative, power, seed):
    array, error = every_size(dtype, seed), 0 if power is None else 10 ** (power / (1 + seed % 9))
    back = again(array, relative, error)
    assert_within(array, back, relative, error)
    assert_within(array, again(back, relative, error), relative, error)
    if not error:
        assert np.array_equal(np.signbit(back), np.signbit(array))
        tiny = np.abs(array) < np.finfo(dtype).smallest_normal if "f" in dtype else array == 0
        assert back[tiny].tobytes() == array[tiny].tobytes()


@pytest.mark.parametrize("dtype", REALS)
def test_the_loosest_bounds_hold_at_the_ends_of_the_range(dtype):
    array = every_size(dtype, 0)
    for relative in [*np.linspace(0.5, 0.99, 12).tolist(), 1 - 2**-53]:
        assert_within(array, again(array, relative), relative)


@pytest.mark.parametrize("dtype", ["f2", "i2", "u2"])
@pytest.mark.parametrize("error", [0, 1, 7.5])
@pytest.mark.parametrize("relative", [2**-10, 0.0390625, 0.75])
def test_every_short_number_lies_in_a_cell_with_its_point(dtype, error, relative):
    values = np.arange(1 << 16, dtype="u2").view(dtype)
    values = np.sort(values[np.isfinite(values) & ((np.abs(values) >= 2**-14) | (values == 0))])
    grid = quantizer_for(error, values.dtype, relative)
    with np.errstate(all="ignore"):
        indices = grid.indices(values)
        points = grid.points(indices)
        assert np.array_equal(grid.indices(points), indices)
    assert set(np.diff(indices)) <= {0, 1}
    wide = values.astype(float)
    assert np.all(np.abs(points - wide) <= np.maximum(error, relative * np.abs(wide)))


@pytest.mark.parametrize("dtype", ["c8", "c16"])
@pytest.mark.parametrize("error", [0, 0.01])
def test_a_complex_number_is_within_the_bound_as_a_whole(dtype, error):
    array = np.random.default_rng(0).normal(size=20_000).view(complex).astype(dtype)
    allowed = np.maximum(error, 0.01 * np.abs(array))
    assert 0.7 < (np.abs(again(array, 0.01, error) - array) / allowed).max() <= 1


@pytest.mark.parametrize("fill", [-999.9, 1e20, 0.123, np.nan, -np.inf, -0.0, 1e-42])
def test_fill_values_come_back_exactly(fill):
    array = waves() + 3
    array[10:30, 5:50] = fill
    back = again(array, 0.01)
    assert back[10:30, 5:50].tobytes() == array[10:30, 5:50].tobytes()
    assert np.count_nonzero(back != array) > 10_000


def test_a_listed_point_is_neither_lost_nor_gained():
    array = waves()
    array[0, 0] = listed = again(array, 0.05)[14, 0]
    back = again(array, 0.05, exact=[listed])
    assert np.array_equal(back == listed, array == listed)
    assert_within(array, back, 0.05)
    assert np.array_equal(again(back, 0.05, exact=[listed]), back)


@pytest.mark.parametrize("error", [0, 0.003])
def test_the_error_does_not_build_up_as_the_rest_changes(error):
    truth, rng = waves((30, 40)), np.random.default_rng(1)
    held = again(truth, 0.02, error)
    for row in rng.integers(0, len(truth), 12):
        truth[row] = held[row] = rng.choice([-999.9, 1e-9, 1e4]) * rng.normal(size=40)
        held = again(held, 0.02, error)
    assert_within(truth, held, 0.02, error)


@pytest.mark.parametrize("relative", [0.03, 0.004, 1e-4])
@pytest.mark.parametrize("kind", ["logarithms", "normal"])
def test_the_length_is_that_of_the_logarithms_in_steps_of_twice_the_bound(kind, relative):
    normal = np.random.default_rng(0).normal(size=30_000)
    # The entropy of a normal, or of a sign and the logarithm of a normal's size.
    array, entropy = (np.exp(normal), 2.047) if kind == "logarithms" else (normal, 2.963)
    bits = 8 * len(pack(array.astype("f4"), relative)) / len(array)
    assert bits < entropy - np.log2(2 * relative) + 0.2 + 4 * relative


def test_a_field_that_changes_sign_costs_less_than_its_rounded_mantissas():
    array = waves()
    rounded = ((array.view("i4") + (1 << 16)) & (-1 << 17)).view(
        "f4"
    )  # their best case: just within 2**-7
    assert len(pack(array, 2**-7)) < len(mixcode.compress_array(rounded)) - 0.3 * array.size / 8


@pytest.mark.parametrize("relative", [-1, 1, 5, np.nan, np.inf, "0.1", True, [0.1]])
def test_a_bad_bound_is_named(relative):
    with pytest.raises(mixcode.MixcodeError, match="relative_error"):
        ArrayModel(relative_error=relative)


@pytest.mark.parametrize("level", [0, 6])
@pytest.mark.parametrize("bound", [{"relative_error": 1e-3}, {"max_error": 5}])
@pytest.mark.parametrize(
    ("rows", "fields"),
    [
        (5000, [("x", "f8")]),
        (5000, [("x", "c8", 2)]),
        (5000, [("inner", [("x", "f4"), ("code", "u8")], 3)]),
        (20, [(f"{name}{n}", code) for n in range(150) for name, code in ("xd", "nq")]),
    ],
    ids=["plain", "complex", "nested", "wide"],
)
def test_records_with_floats_keep_their_integers(rows, fields, bound, level):
    def leaves(array):
        names = array.dtype.names
        return [leaf for name in names for leaf in leaves(array[name])] if names else [array]

    table, rng = np.zeros(rows, [("id", "i8"), *fields]), np.random.default_rng(0)
    for leaf in leaves(table):
        leaf[...] = rng.uniform(1e5, 1e6, leaf.shape)
    back = mixcode.decompress_array(mixcode.compress_array(table, level=level, **bound))
    for leaf, restored in zip(leaves(table), leaves(back), strict=True):
        assert np.array_equal(leaf, restored) == (leaf.dtype.kind in "iu")
        assert np.all(np.abs(leaf - restored) <= bound.get("max_error", 1e-3 * np.abs(leaf)))


def test_records_of_integers_alone_are_rounded():
    counts = np.random.default_rng(0).integers(10**5, 10**6, 2000)
    blob = mixcode.compress_array(counts.view("i8,i8"), relative_error=1e-3)
    assert 5e-4 < np.abs(mixcode.decompress_array(blob).view("i8") / counts - 1).max() <= 1e-3
