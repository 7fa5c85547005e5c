from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mixcode
from mixcode.models.arrays.v1.structure.quantizers import FloatQuantizer, IntegerQuantizer


def again(array, error, exact=()):
    return mixcode.decompress_array(mixcode.compress_array(array, max_error=error, exact=exact))


def field(shape=(60, 80), seed=0):
    walk = np.random.default_rng(seed).normal(size=shape).cumsum(0).cumsum(1)
    return (280 + 20 * (walk - walk.min()) / np.ptp(walk)).astype(np.float32)


@pytest.mark.parametrize("error", [6e-8, 1e-5, 0.003, 0.25, 1, 77.7, 3e4, 1e9])
def test_every_float16_has_a_point_within_the_bound_that_stays(error):
    values = np.arange(1 << 16, dtype=np.uint16).view(np.float16)
    values = values[np.isfinite(values)]
    rounding = FloatQuantizer(error, values.dtype)
    with np.errstate(all="ignore"):
        indices = rounding.indices(values)
        points = rounding.points(indices)
        assert np.array_equal(rounding.indices(points), indices)
    assert np.abs(points.astype(float) - values.astype(float)).max() <= error


@settings(max_examples=200)
@given(st.sampled_from(["f4", "f8"]), st.floats(1e-30, 1e30), st.integers(0, 99))
def test_wider_floats_are_within_the_bound_at_every_magnitude(dtype, error, seed):
    rounding, rng = FloatQuantizer(error, np.dtype(dtype)), np.random.default_rng(seed)
    with np.errstate(all="ignore"):
        borders = ((rng.integers(0, rounding.last + 2, 20) + 0.5) * rounding.step).astype(dtype)
        spread = (error * rng.normal(size=60) * 2.0 ** np.arange(60)).astype(dtype)
        edge = np.array([(rounding.last + 0.5) * rounding.step, np.finfo(dtype).max], dtype)
        values = np.concatenate((borders, spread, edge))
        values = np.concatenate([values, *(np.nextafter(values, values * k) for k in (0, 2))])
        values = values[np.isfinite(values)]
        points = rounding.points(rounding.indices(values))
        assert np.array_equal(rounding.points(rounding.indices(points)), points)
    pairs = zip(values.tolist(), points.tolist(), strict=True)
    assert max(abs(Fraction(a) - Fraction(b)) for a, b in pairs) <= error


@pytest.mark.parametrize("dtype", ["i1", "u1", "i8", "u8"])
@pytest.mark.parametrize("error", [1, 2.9, 100, 1e15, 1e30])
def test_integers_do_not_wrap_at_the_ends_of_their_range(dtype, error):
    limits, rounding = np.iinfo(dtype), IntegerQuantizer(error, np.dtype(dtype))
    values = [*range(limits.min, limits.min + 200), *range(limits.max - 200, limits.max + 1)]
    points = rounding.points(rounding.indices(np.array(values, dtype)))
    assert max(abs(a - b) for a, b in zip(values, points.tolist(), strict=True)) <= error
    assert np.array_equal(rounding.points(rounding.indices(points)), points)


@pytest.mark.parametrize("dtype", ["f2", "f4", ">f8", "i2", "c8", "c16"])
@pytest.mark.parametrize("error", [1e-5, 0.013, 1.5])
def test_the_bound_holds_in_the_own_dtype(dtype, error):
    array = (field() * (1 + 0.7j if "c" in dtype else 1)).astype(dtype)
    back = again(array, error)
    assert back.dtype == array.dtype
    assert np.abs(back - array).max().item() <= error


def test_each_tenfold_error_saves_its_bits():
    noise = np.random.default_rng(0).normal(size=(150, 200)).astype(np.float32)
    for error in 0.1, 0.01, 0.001:
        bits = 8 * len(mixcode.compress_array(noise, max_error=error)) / noise.size
        assert bits < np.log2(np.sqrt(2 * np.pi * np.e) / (2 * error)) + 0.1


def test_a_bound_of_a_few_floats_still_saves():
    """Floats near 290 are 2**-15 apart, so this bound lets five of them share a point."""
    sizes = [len(mixcode.compress_array(field(), max_error=error)) for error in (None, 7e-5)]
    assert 8 * (sizes[0] - sizes[1]) / field().size > np.log2(5) - 0.1


@pytest.mark.parametrize("fill", [-999.9, 1e20, 9.96921e36, 250.1, np.nan, np.inf, -np.inf])
@pytest.mark.parametrize("where", [np.s_[10:30, 5:50], np.s_[:, :79], np.s_[:, :]])
def test_fill_values_come_back_exactly(fill, where):
    array = field()
    array[where] = fill
    back = again(array, 0.05)
    assert back[where].tobytes() == array[where].tobytes()
    np.testing.assert_allclose(back, array, atol=0.05, rtol=0)


def test_lone_and_several_sentinels_come_back_exactly():
    array = field()
    array[0, 0], array[1, :2], array[20:25], array[40:42] = -999.9, 1e5 + 0.1, -888.8, 9999.9
    array.view(np.uint32)[3, 3] = 0xFF800123  # a signalling NaN
    special = ~((array > 0) & (array < 400))
    assert again(array, 0.5)[special].tobytes() == array[special].tobytes()


@pytest.mark.parametrize(("dtype", "listed"), [("f4", 290.0), ("f4", 290.123), ("i2", 291)])
def test_listed_values_stay_and_nothing_turns_into_them(dtype, listed):
    array = field().astype(dtype)
    array[7, 7] = listed
    back = again(array, 1, exact=[listed, np.nan, 1e300])
    assert np.array_equal(back == listed, array == listed)
    assert np.abs(back - array).max() <= 1
    assert np.array_equal(again(back, 1, exact=[listed]), back)


def test_the_error_does_not_build_up_as_the_rest_changes():
    truth, rng = field(), np.random.default_rng(1)
    held = again(truth, 0.02)
    for _ in range(20):
        row = rng.integers(1, len(truth))
        truth[row] = held[row] = rng.choice([-999.9, 1, 1e4]) * rng.choice([1, field()[row, 0]])
        held = again(held, 0.02)
    assert np.abs(held - truth).max() <= 0.02


def test_a_sentinel_near_the_data_survives_the_rounding_of_the_rest():
    array = field() - np.float32(280)
    array[10:20] = -1.03
    for _ in range(3):
        array = again(array, 0.2)
    assert np.all(array[10:20] == np.float32(-1.03))


def test_only_numbers_are_rounded():
    table = np.zeros(500, [("when", "M8[s]"), ("name", "S4"), ("ok", "?"), ("x", "f8")])
    table["when"], table["name"] = np.arange(500), np.arange(500)
    table["ok"], table["x"] = np.arange(500) % 3 == 0, np.arange(500) ** 1.1
    back = again(table, 4)
    assert back[["when", "name", "ok"]].tolist() == table[["when", "name", "ok"]].tolist()
    assert 0 < np.abs(back["x"] - table["x"]).max() <= 4


def test_a_complex_nan_keeps_its_other_part():
    array = field() * np.complex64(1 + 1j)
    array[0, 0] = complex(np.nan, 0.123)
    assert again(array, 1)[0, :1].tobytes() == array[0, :1].tobytes()


@pytest.mark.parametrize(
    "arguments",
    [{"max_error": e} for e in (-1, np.nan, np.inf, "0.1", True, [1])]
    + [{"max_error": 1, "exact": exact} for exact in ("-999", [None], None)],
)
def test_bad_arguments_are_named(arguments):
    with pytest.raises(mixcode.MixcodeError, match=list(arguments)[-1]):
        mixcode.compress_array(field(), **arguments)


@pytest.mark.parametrize(("fill", "dtype"), [(-999.9, "f4"), (-99.99, "f8"), (-999, "i2")])
def test_a_customary_fill_value_is_kept_though_it_is_alone_and_near(fill, dtype):
    array = ((field() - 280) * 100).astype(dtype)
    array[7, 7] = fill
    back = again(array, 3)
    assert back[7, 7] == array[7, 7] and not np.array_equal(back, array)


def test_no_complex_number_is_rounded_to_a_listed_zero():
    array = np.random.default_rng(0).normal(size=2000).view(complex)
    array[::100] = 0
    back = again(array, 0.5, exact=[0])
    assert np.array_equal(back == 0, array == 0) and 0 < np.abs(back - array).max() <= 0.5


def test_overlapping_fields_are_not_rounded():
    union = np.dtype({"names": ["real", "bits"], "formats": ["f4", "i4"], "offsets": [0, 0]})
    array = field().view([("member", union)])
    assert again(array, 0.5).tobytes() == array.tobytes()


@pytest.mark.parametrize("error", [2**60 - 1, 10**400], ids=["rounds up", "overflows"])
def test_a_bound_that_no_float_holds(error):
    array = np.random.default_rng(0).integers(0, 2**60, 500)
    array[0] = 2**60
    assert np.abs(again(array, error).astype(object) - array.astype(object)).max() <= error


@pytest.mark.parametrize("dtype", ["f2", "f4", ">f8", "c8"])
@pytest.mark.parametrize("error", [0.5, 0.3, 1e-3])
def test_customary_fill_values_are_neither_gained_nor_lost(dtype, error):
    fills = np.array([0, 1, -1, -9, 99.9, -999, 255, -32767, 65504], dtype)
    rng = np.random.default_rng(0)
    nudges = error * np.append(rng.normal(size=300), [0, 1, -1])
    array = (fills[:-1, None] + nudges).astype(dtype)
    array[0, 0] = fills[-1]
    back = array
    for _ in range(3):
        back = again(back, error, [...])
        assert np.array_equal(back[..., None] == fills, array[..., None] == fills)
        assert 0 < np.abs(back.astype(complex) - array).max() <= error


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("error", [0.5, 0.05])
def test_crossing_fill_values_costs_little(dtype, error):
    array = (field((150, 200)) - 290).astype(dtype)
    array[:20, :20] = np.nan
    bold, cautious = (mixcode.compress_array(array, max_error=error, exact=e) for e in ((), [...]))
    assert len(cautious) < 1.05 * len(bold) + 60
    back = mixcode.decompress_array(cautious)
    assert np.nanmin(np.abs(back)) == np.finfo(dtype).smallest_normal


@pytest.mark.parametrize(
    "dtype", [[(f"f{n}", "f8") for n in range(120)], [("points", [("x", "f8"), ("y", "f8")], 60)]]
)
def test_fields_that_are_coded_as_bytes_are_rounded_too(dtype):
    values = np.random.default_rng(0).normal(size=(100, 120)).cumsum(0)
    blob = mixcode.compress_array(values.view(dtype), max_error=0.1)
    assert 0.09 < np.abs(mixcode.decompress_array(blob).view("f8") - values).max() <= 0.1
    assert len(blob) < 2 * len(mixcode.compress_array(values, max_error=0.1))
