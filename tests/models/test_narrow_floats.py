import io
import sys

import ml_dtypes
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mixcode
from mixcode.container.format.dtypes import read_dtype
from mixcode.container.format.header import pack_axes
from mixcode.container.format.npy import npy_header

BFLOAT16 = np.dtype(ml_dtypes.bfloat16)
DTYPES = [BFLOAT16, *(np.dtype(name) for name in dir(ml_dtypes) if name.startswith("float8"))]
NOISE = np.random.default_rng(0).normal(size=(200, 300))
pytestmark = pytest.mark.filterwarnings("ignore:invalid value:RuntimeWarning")


def bits(array):
    return array.view(f"u{array.itemsize}")


def every_value(dtype):
    return np.arange(256**dtype.itemsize, dtype=f"u{dtype.itemsize}").view(dtype)


def through(array, **options):
    back = mixcode.decompress_array(mixcode.compress_array(array, **options))
    assert (back.dtype, back.shape) == (array.dtype, array.shape)
    return back


def rate(array, **options):
    return 8 * len(mixcode.compress_array(array, **options)) / array.size


@pytest.mark.parametrize("level", [0, 6])
@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_every_pattern_of_bits_comes_back(dtype, level):
    every = every_value(dtype).repeat(8 // dtype.itemsize**3)
    assert rate(every, level=level) < 4 * dtype.itemsize  # so it is not stored
    noise = NOISE.astype(dtype)
    for array in every, noise.T, noise[::2, ::3], noise[:0], noise[0, 0, ...], noise[:, :1]:
        assert np.array_equal(bits(through(array, level=level)), bits(array))


@pytest.mark.parametrize("level", [0, 6])
def test_they_are_coded_as_floats(level):
    assert rate(NOISE.astype(BFLOAT16), level=level) < 10.46 * 1.01  # a rounded Gaussian's entropy
    field = NOISE.cumsum(0).cumsum(1).astype(BFLOAT16)
    assert rate(field, level=level) < rate(field.astype("f4"), level=level) + 0.01
    entropy = np.log2(np.sqrt(2 * np.pi * np.e) / 0.5)
    for dtype in BFLOAT16, ml_dtypes.float8_e4m3fn:
        assert rate(NOISE.astype(dtype), max_error=0.25, level=level) < entropy + 0.15
        assert rate(NOISE.astype(dtype), max_error=0.25, exact=[0], level=level) < entropy + 0.4


@given(
    st.sampled_from(DTYPES) | st.just(BFLOAT16),
    st.none() | st.floats(1e-3, 100) | st.floats(0, 1e300),
    st.none() | st.floats(0, 0.999),
    st.lists(st.sampled_from([0, 1, -1.5, 0.25, 3, 96]), max_size=2),
    st.integers(0, 99),
)
def test_any_bound_holds_however_often_it_is_applied(dtype, error, relative, exact, seed):
    options = {"max_error": error, "relative_error": relative, "exact": exact, "level": 0}
    array = back = every_value(dtype)
    values, listed = array.astype(float), np.array(exact, float).astype(dtype).astype(float)
    finite, tiny = np.isfinite(values), float(ml_dtypes.finfo(dtype).smallest_normal)
    bound = np.maximum(error or 0, (relative or 0) * abs(values))
    for _ in range(3):
        back = through(back, **options)
        assert np.all((abs(back.astype(float) - values) <= bound)[finite])
        assert np.array_equal(np.isin(back.astype(float), listed), np.isin(values, listed))
        kept = ~finite | np.isin(values, listed) | (abs(values) < tiny) * (not error)
        assert np.array_equal(bits(back)[kept], bits(array)[kept])
        back = np.where(
            np.random.default_rng(seed := seed + 1).random(len(back)) < 0.1, array, back
        )


@pytest.mark.parametrize("bound", [{"max_error": 0.03}, {"relative_error": 0.03}])
def test_both_levels_round_alike_and_the_bound_holds_in_the_type_itself(bound):
    array = NOISE.astype(BFLOAT16)
    back = through(array, **bound)
    assert np.array_equal(bits(back), bits(through(array, level=0, **bound)))
    limit = BFLOAT16.type(0.03) * (abs(array) if "relative_error" in bound else BFLOAT16.type(1))
    assert np.all(abs(back - array) <= limit) and np.mean(back != array) > 0.7


@pytest.mark.parametrize(("fill", "places"), [(-999, 1), (9999, 1), (-99.9, 500), (1e20, 3)])
def test_a_fill_value_is_kept(fill, places):
    array = (abs(NOISE) * 200).astype(BFLOAT16)
    array.flat[:places] = fill
    assert np.array_equal(through(array, max_error=30).flat[:places], array.flat[:places])


@pytest.mark.parametrize("level", [0, 6])
@pytest.mark.parametrize("dtype", [BFLOAT16, ml_dtypes.float8_e5m2])
def test_masked_numbers_stay_exact(dtype, level):
    data, mask = NOISE.astype(dtype), NOISE > 1
    back = through(np.ma.array(data, mask=mask), max_error=0.3, level=level)
    assert np.array_equal(back.mask, mask) and np.array_equal(back.data[mask], data[mask])
    assert 0 < abs(back.data.astype(float) - data.astype(float)).max() <= 0.3


def test_rows_of_many_blocks():
    array = np.tile(NOISE.astype(BFLOAT16), (60, 1))
    blob = mixcode.compress_array(array, level=0)
    assert len(mixcode.describe(blob).blocks) > 1
    assert np.array_equal(mixcode.decompress_array(blob, rows=slice(-9, None)), array[-9:])


def test_a_reader_without_ml_dtypes_is_told_what_to_install(monkeypatch):
    blob = mixcode.compress_array(NOISE.astype(BFLOAT16), level=0)
    monkeypatch.setitem(sys.modules, "ml_dtypes", None)
    with pytest.raises(mixcode.MissingExtraError, match=r"bfloat16.*ml_dtypes.*\[tensors\]"):
        mixcode.decompress_array(blob)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_the_dtypes_of_earlier_releases_and_of_npy_files_have_no_such_word(dtype):
    with pytest.raises(mixcode.VersionError):
        read_dtype(io.BytesIO(pack_axes(dtype, ())))
    layout = mixcode.describe(mixcode.compress_array(np.ones(3, dtype))).blocks[0].header.layout
    with pytest.raises(mixcode.ArgumentError, match="decompress_array"):
        npy_header(layout)


@pytest.mark.parametrize(
    ("array", "model"),
    [
        (np.ones(9, ml_dtypes.float8_e5m2), "fast-array"),
        (np.ones(9, "f2"), "tensor"),
        (np.ones(9, ml_dtypes.int4), None),
        (np.ones(9, BFLOAT16.newbyteorder()), None),
        (np.zeros(9, [("weight", BFLOAT16)]), None),
    ],
)
def test_other_pairs_of_dtype_and_model_are_refused(array, model):
    with pytest.raises((mixcode.ArgumentError, mixcode.ArgumentTypeError)):
        mixcode.compress_array(array, model)


@pytest.mark.parametrize("dtype", [ml_dtypes.float8_e5m2, [("a", ml_dtypes.float8_e5m2, 2)]])
def test_level_0_refuses_a_bare_float8_that_it_could_not_read(dtype):
    with pytest.raises(mixcode.ArgumentTypeError, match="no float8"):
        mixcode.encode(np.zeros(9, dtype), mixcode.models.FastArrayModel())
