"""Level 0 rounds to the very values that the array model does, so it keeps all its promises."""

import tracemalloc
from contextlib import suppress
from functools import partial

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mixcode
from mixcode.models import ArrayModel, FastArrayModel
from mixcode.models.arrays.planning.lossy.rounding import round_plane
from mixcode.models.arrays.tolerance import Tolerance
from mixcode.models.fast_arrays.planning import rounding
from mixcode.models.survey.histogram import finite_histogram
from mixcode.models.survey.sampling import SAMPLE


def again(array, model):
    return mixcode.decompress_array(mixcode.compress_array(array, model))


def field(shape, seed=0):
    walk = np.random.default_rng(seed).normal(size=shape).cumsum(0).cumsum(1)
    return 20 * (walk - walk.min()) / np.ptp(walk)


@settings(max_examples=80)
@given(
    st.integers(0, 99),
    st.sampled_from(["f4", "f8"]),
    st.sampled_from([-10, 0, 250, 1e13]),
    st.sampled_from([1e-9, 1e-4, 0.003, 0.5, 30]),
    st.lists(st.sampled_from([np.nan, -np.inf, 1e20, -999.9, -9999, -0.0, 0.0]), max_size=3),
    st.sampled_from([(), (...,), (0, 5.0, 255.5)]),
)
def test_a_large_field_is_rounded_as_the_array_model_does(seed, dtype, mean, error, fills, exact):
    rng, array = np.random.default_rng(seed), (field((199, 301), seed) + mean).astype(dtype)
    for fill in fills:
        array.flat[rng.integers(0, array.size, rng.choice([1, 70, 20_000]))] = fill
    with np.errstate(all="ignore"):
        rounded = round_plane(array.ravel(), Tolerance.of(error, exact))
    expected = rounded.values if rounded else array
    assert again(array, FastArrayModel(error, exact)).tobytes() == expected.tobytes()


def test_a_field_with_a_few_fills_is_never_sorted(monkeypatch):
    def only_samples(values):
        assert len(values) <= SAMPLE
        return finite_histogram(values)

    monkeypatch.setattr(rounding, "finite_histogram", only_samples)
    array = field((300, 400)).astype(np.float32)
    array[:100], array[200, 7], array[290:] = 1e20, -999, -1.803
    back = again(array, FastArrayModel(0.01))
    assert (back[array < 0] == array[array < 0]).all() and (back[:100] == array[:100]).all()
    assert 0.009 < np.abs(back - array).max() <= 0.01


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("count", [3, 12, 30])
@pytest.mark.parametrize("start", [0, 59_900, 119_000])
def test_repeated_values_that_a_sample_misses_are_found(dtype, count, start):
    """Each is just often enough. The commonest lies in a gap, and the others among the rest."""
    array = field((300, 400)).astype(dtype).ravel()
    array[np.abs(array - 9.01) < 0.02] = 3
    others = np.random.default_rng(count).choice(len(array), (count, 125), replace=False)
    array[others] = array[others[:, :1]]
    array[start : start + 130] = 9.01
    back = again(array, FastArrayModel(0.1))
    assert (back[start : start + 130] == array[start]).all()
    assert back.tobytes() == again(array, ArrayModel(0.1)).tobytes()


@pytest.mark.parametrize("count", [8, 9, 16])
def test_no_more_sentinels_are_kept_than_the_array_model_keeps(count):
    array = field((300, 400)).ravel()
    fills = np.concatenate([-1.0137 * np.arange(1, 9), 20 + 1.0137 * np.arange(1, 9)])[:count]
    array[: 300 * count] = fills.repeat(300)
    assert again(array, FastArrayModel(0.1)).tobytes() == again(array, ArrayModel(0.1)).tobytes()


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_a_field_of_few_distinct_values_is_counted_without_a_sort(dtype, monkeypatch):
    array = (field((300, 400)) - 5).round(2).astype(dtype)
    array[:3], array[9, :50], array[10, :50], array[11, 7] = -999.9, np.nan, -0.0, np.inf
    expected = finite_histogram(array.ravel())
    monkeypatch.setattr(rounding, "finite_histogram", None)
    found = rounding._counted(array.ravel())
    assert np.array_equal(found.values, expected.values)
    assert np.array_equal(found.counts, expected.counts)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_values_between_two_points_go_where_the_array_model_sends_them(dtype):
    array = np.arange(-999, 999, dtype=dtype) / 4
    array = np.concatenate([array, np.nextafter(array, 999), np.nextafter(array, -999)])
    assert again(array, FastArrayModel(0.75)).tobytes() == again(array, ArrayModel(0.75)).tobytes()


def test_a_repeated_value_beyond_a_gap_is_kept_though_the_bound_is_wider():
    array = field((300, 400)).astype(np.float32)
    array[np.abs(array - 9.01) < 0.002] = 9.01
    array[:3] = 9.01
    assert (again(array, FastArrayModel(0.1))[:3] == array[:3]).all()


@pytest.mark.parametrize("dtype", ["f2", ">f4", "f8", "i2", "u8", "c8", "f4,i4,S2"])
@pytest.mark.parametrize(("error", "relative"), [(1.5, None), (None, 0.01), (0.5, 0.003)])
def test_every_dtype_and_bound_gives_the_array_models_values(dtype, error, relative):
    array = (field((40, 50)) * 30).astype(dtype)
    fast, usual = (
        again(array, model(error, relative_error=relative))
        for model in (FastArrayModel, ArrayModel)
    )
    assert fast.tobytes() == usual.tobytes() != array.tobytes()


@pytest.mark.parametrize("mean", [0, 280])
@pytest.mark.parametrize("exact", [(), (...,)])
def test_each_tenfold_error_saves_its_bits(mean, exact):
    noise = np.random.default_rng(0).normal(mean, 1, (200, 300)).astype(np.float32)
    for error in 0.1, 0.01, 0.001:
        blob = mixcode.compress_array(noise, max_error=error, exact=exact, level=0)
        ideal = np.log2(np.sqrt(2 * np.pi * np.e) / (2 * error))
        assert 8 * len(blob) / noise.size < ideal + 0.3


def sine():
    y, x = np.mgrid[:300, :400]
    return np.sin(x / 30) * np.cos(y / 20)


def with_fills(array):
    array[100:120, :50], array[7, 9], array[9, 7] = np.nan, -999, -np.inf
    return array


def waves(*shape):
    return np.prod([np.cos(each / 15) for each in np.indices(shape)], axis=0)


SMOOTH = {  # and the most bits for a value; SZ3 takes 0.18 for the first
    "sine": (lambda: sine().astype("f4"), 0.25),
    "beyond the even grid": (lambda: (280 + sine()).astype(">f4"), 0.25),
    "fills": (lambda: with_fills(sine()), 0.5),
    "series": (lambda: np.sin(np.arange(50_000) / 300), 0.3),
    "volume": (lambda: waves(40, 50, 60).astype("f4"), 0.3),
}


@pytest.mark.parametrize("kind", SMOOTH)
@pytest.mark.parametrize("exact", [(), (...,)])
def test_a_smooth_field_takes_a_fraction_of_a_bit_and_is_rounded_alike(kind, exact):
    make, most = SMOOTH[kind]
    array = make()
    blob = mixcode.compress_array(array, max_error=0.001, exact=exact, level=0)
    back, finite = mixcode.decompress_array(blob), np.isfinite(array)
    assert 8 * len(blob) / array.size < most
    assert np.abs(back[finite] - array[finite]).max() <= 0.001
    assert back.tobytes() == again(array, ArrayModel(0.001, exact)).tobytes()
    assert np.abs(again(back, FastArrayModel(0.001, exact))[finite] - array[finite]).max() <= 0.001


def test_a_smooth_field_reads_under_the_limit_that_it_was_written_with():
    array, read = np.sin(np.arange(400_000) / 97).astype("f4"), []
    for limit in range(20 << 20, 60 << 20, 8 << 20):
        with suppress(mixcode.LimitError):
            blob = mixcode.compress_array(array, max_error=0.001, level=0, memory_limit=limit)
            read.append(partial(mixcode.decompress_array, blob, memory_limit=limit))
    assert len(read) == 4 and all(np.abs(each() - array).max() <= 0.001 for each in read)
    tracemalloc.start()
    read[0]()
    peak, _ = tracemalloc.get_traced_memory()[1], tracemalloc.stop()
    assert peak < FastArrayModel().memory(array.size)
