"""Each kind of array comes back, at near its information. tests/models/arrays has every dtype."""

import functools
import gc
import math
import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mixcode
from mixcode.models import FastArrayModel
from mixcode.models.fast_arrays.model import FastArrayModelV1
from mixcode.models.fast_arrays.planning.planes import plan_plane
from mixcode.models.fast_arrays.v1.stages import SUMMED

COUNT = 60_000
NORMAL = math.log2(2 * math.pi * math.e) / 2


def bits_per_value(array, model=FastArrayModelV1):
    bits = mixcode.encode(array, model())
    back = mixcode.decode(bits, FastArrayModel(), array.shape, array.dtype)
    assert back.tobytes() == array.tobytes()
    return len(bits) / array.size


def noise(*shape, scale=8, seed=0):
    return np.rint(np.random.default_rng(seed).normal(0, scale, shape or COUNT)).astype(np.int64)


def picks(size):
    return np.random.default_rng(1).integers(0, size, COUNT)


def with_land(fill, dtype):
    field = (noise(200, 300).cumsum(0).cumsum(1) / 8).astype(dtype)
    return np.where(np.add.outer(np.arange(200), np.arange(300)) % 200 < 100, field, fill)


def far_apart(dtype):
    return np.sort(np.random.default_rng(0).normal(size=500)).astype(dtype)[walk() % 500]


def walk():
    return noise().cumsum()


WALK = NORMAL + 3
KINDS = {
    "constant": (lambda: np.full(COUNT, 1.5), 0.01),
    "sparse": (lambda: picks(9) * (picks(1000) == 0), 0.03),
    "noise": (noise, WALK + 0.1),
    "walk": (lambda: walk().astype("i2"), WALK + 0.1),
    "second order": (lambda: walk().cumsum(), WALK + 0.2),
    "surface": (lambda: noise(200, 300).cumsum(0).cumsum(1).astype(">i4"), WALK + 0.2),
    "volume": (lambda: noise(30, 40, 50).cumsum(0).cumsum(1).cumsum(2), WALK + 0.8),
    "narrow volume": (lambda: noise(150, 20, 20).cumsum(0).cumsum(2), WALK + 0.8),
    "tall": (lambda: noise(3000, 20).cumsum(0), WALK + 0.3),
    "channels": (lambda: walk()[:, None].repeat(3, 1) + noise(COUNT, 3, scale=1), 3.9),
    "loudness": (lambda: noise(scale=np.repeat([1, 64] * 30, 1000)), WALK + 0.25),
    "days": (lambda: (walk() * 86_400).astype("M8[s]"), WALK + 0.1),
    "clock": (lambda: 10**18 + np.arange(COUNT) * 10**9 + noise(), WALK + 0.8),
    "decimals": (lambda: walk() / 100, WALK + 0.1),
    "long decimals": (lambda: (walk() + 10**13) / 1000, WALK + 0.1),
    "stray decimals": (lambda: walk() / 100 + (picks(50) == 0) / 3, WALK + 1.5),
    "packed": (lambda: (walk() * np.float32(0.0137)).astype("f4"), WALK + 0.6),
    "once float32": (lambda: (300 + walk() * 2.0**-15).astype("f4").astype("f8"), WALK + 0.1),
    "few floats": (lambda: far_apart("f4"), WALK + 0.6),
    "few doubles": (lambda: far_apart("f8"), WALK + 1),
    "mesh": (lambda: np.random.default_rng(0).random(COUNT)[np.arange(COUNT) // 6 + picks(8)], 14),
    "weights": (lambda: np.random.default_rng(0).normal(size=COUNT).astype("f4"), 26.7),
    "doubles": (lambda: np.random.default_rng(0).normal(size=COUNT), 55.8),
    "smooth doubles": (lambda: 3 + np.sin(np.arange(COUNT) / 3000), 12),
    "standing doubles": (lambda: 1000 + (noise(scale=2**36) * picks(2)).cumsum() / 2**43, 20.4),
    "tiled": (lambda: np.resize(far_apart("f8")[:777], COUNT), 1),
    "two zeros": (lambda: np.random.default_rng(0).normal(size=COUNT) * (picks(4) == 0), 16),
    "masked walk": (lambda: ((3 + walk() / 2**22) * (picks(4) == 0)).astype("f4"), 4),
    "masked floats": (lambda: (noise(scale=2**26) * 1.0 * (picks(4) == 0)).astype("f4"), 8.8),
    "NaN": (lambda: with_land(np.nan, "f4"), WALK / 2 + 0.5),
    "fill": (lambda: with_land(np.float64(1e20), "f8"), WALK / 2 + 0.5),
    "unlike columns": (lambda: np.stack([walk() / 100, walk() * 2.0**20], 1), WALK + 0.1),
    "words": (lambda: np.array(["north", "east", "south", "west"])[picks(4)], 2.1),
    "random": (lambda: picks(2**32).astype("u4"), 32.01),
}


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_costs_about_its_information(kind):
    make, most = KINDS[kind]
    assert bits_per_value(array := make()) < most
    assert bits_per_value(array, FastArrayModel) < 1.33 * most


@pytest.mark.parametrize(
    ("shape", "axes", "lags"),
    [((COUNT,), (0, 0), [1, 1]), ((9001, 3), (0,), [3]), ((30, 41, 50), (0, 1, 2), [1, 50, 2050])],
)
def test_sums_along_axes_take_the_plain_code_at_their_lags(shape, axes, lags):
    array = functools.reduce(np.cumsum, axes, noise(*shape)).astype(np.int32)
    plan = plan_plane(array.ravel(), shape, haste=0.2)
    assert plan.fields[0] == SUMMED and sorted(plan.fields[2:]) == lags
    assert bits_per_value(array, FastArrayModel) < WALK + 0.6


@settings(max_examples=150)
@given(
    st.lists(st.sampled_from([2, 3, 7, 16, 17, 31, 32, 33, 64, 65, 130]), min_size=1, max_size=4),
    st.sampled_from([0.2, 5, 1e5, 1e9]),
    st.sampled_from([0, 0.01, 0.5, 0.99]),
)
def test_every_wavefront_comes_back(shape, scale, missing):
    shape[0] = max(min(shape[0] * 9, 70_000 // math.prod(shape[1:])), 1)
    field = noise(*shape, scale=scale).cumsum(0).cumsum(-1)
    holes = np.random.default_rng(0).random(shape) < missing
    for model in FastArrayModelV1, FastArrayModel:
        bits_per_value(field.astype(np.int32), model)
        bits_per_value(np.where(holes, np.nan, field / 7).astype(np.float32), model)


def test_the_ledger_shows_both_parts():
    array = noise(200, 300).cumsum(0).cumsum(1)
    ledger = mixcode.measure(array, FastArrayModel())
    assert set(ledger.parts) == {"structure", "data"}
    assert 100 < ledger.parts["structure"] < ledger.parts["data"] / 100
    assert ledger.coded_bits == len(mixcode.encode(array, FastArrayModel()))
    assert 0 <= ledger.rounding_bits <= 64


def test_levels_choose_the_model():
    array = walk()
    fast, usual = (mixcode.compress_array(array, level=level) for level in (0, 6))
    assert fast == mixcode.compress_array(array, FastArrayModel())
    assert usual == mixcode.compress_array(array) != fast
    with pytest.raises(mixcode.ArgumentError, match="0 to 9"):
        mixcode.compress_array(array, level=10)
    with pytest.raises(mixcode.ArgumentError, match="not both"):
        mixcode.compress_array(array, "array", level=0)


@pytest.mark.parametrize("count", [2001, 4096, COUNT + 7])
def test_noise_takes_the_plain_code_unless_its_loudness_changes(count):
    even, uneven = noise(count), noise(count, scale=np.where(np.arange(count) // 100 % 2, 64, 1))
    widths = [plan_plane(each.astype(np.int32), (count,)).fields[1] for each in (even, uneven)]
    assert widths[0] == 1 < widths[1]
    assert bits_per_value(even) < WALK + 0.1 + 1500 / count


def test_the_workspace_is_given_back_even_after_an_error():
    array = walk()
    blob = mixcode.encode(array, FastArrayModel())
    for traced in False, True:  # the first round loads the code
        if traced:
            tracemalloc.start()
        mixcode.encode(array, FastArrayModel())
        mixcode.decode(blob, FastArrayModel(), COUNT, array.dtype)
        with pytest.raises(mixcode.FormatError):
            mixcode.decode(blob[: len(blob) // 2], FastArrayModel(), COUNT, array.dtype)
    gc.collect()
    left, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert left < 5000 and peak > 12 * COUNT


@pytest.mark.parametrize("dtype", ["?", ">i2", "f4", "g", "M8[s]", "c8", "S3", "u1,f4"])
@pytest.mark.parametrize("shape", [(), (30, 41)])
def test_a_chunk_is_written_as_any_other_array_is(dtype, shape):
    array = np.resize(walk(), shape).astype(dtype)
    blob = mixcode.compress_array(array, level=0, note=b"a note")
    assert blob == mixcode.compress_array(array, level=0, note=b"a note", memory_limit=1 << 30)
    back = mixcode.decompress_array(blob)
    assert back.dtype == array.dtype and np.array_equal(back, array)
