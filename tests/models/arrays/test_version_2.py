"""Smooth fields under a bound, very wide records, and what a later version may add."""

import io

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from samples import LARGER, SAMPLES, terraces

import mixcode
from mixcode.container.format.dtypes import pack_dtype, read_dtype
from mixcode.container.format.wire import pack_number, pack_word
from mixcode.models import ArrayModel
from mixcode.models.arrays.model import ArrayModelV1
from mixcode.models.arrays.v1.syntax import code_flag, code_float, code_key

ROWS, COLUMNS = np.indices((150, 200)) / 200
LATITUDES = np.degrees(np.arctan(np.hypot(ROWS + 0.7, COLUMNS - 0.4))).astype("f4")


def bits(array, model):
    return len(mixcode.encode(array, model))


@pytest.mark.parametrize("exact", [(), [...]])
@pytest.mark.parametrize("error", [0.2, 0.02, 0.002])
def test_a_nearly_polynomial_field_costs_little_and_stays_on_the_grid(error, exact):
    blob = mixcode.compress_array(LATITUDES, max_error=error, exact=exact)
    assert 8 * len(blob) < 0.12 * LATITUDES.size
    back, old = (
        mixcode.decompress_array(each)
        for each in (blob, mixcode.compress_array(LATITUDES, ArrayModelV1(error, exact)))
    )
    assert back.tobytes() == old.tobytes() and np.abs(back - LATITUDES).max() <= error
    for _ in range(2):
        back = mixcode.decompress_array(mixcode.compress_array(back, max_error=error, exact=exact))
    assert np.abs(back - LATITUDES).max() <= error


def test_slow_contours_cost_less_than_in_version_1():
    field = terraces(16_000)
    assert bits(field, ArrayModel()) < 0.95 * bits(field, ArrayModelV1())


@settings(max_examples=25)
@given(
    st.sampled_from([(9000,), (70, 90), (3, 40, 50), (17, 18, 19)]),
    st.floats(-3, 3),
    st.integers(0, 99),
)
def test_smooth_fields_with_holes_and_leaps_meet_the_bound(shape, power, seed):
    rng = np.random.default_rng(seed)
    field = np.sin(np.indices(shape).T @ rng.normal(size=len(shape)) / 40).T * 10 ** (power + 1)
    field.flat[rng.integers(0, field.size, seed % 3 * 9)] = rng.choice([np.nan, 500, -3e9])
    back = mixcode.decompress_array(
        mixcode.compress_array(np.ascontiguousarray(field), max_error=0.5)
    )
    np.testing.assert_allclose(back, field, atol=0.5, rtol=0)


def test_scaled_floats_keep_every_odd_value():
    values = np.random.default_rng(0).normal(size=3000).astype("f4").astype("f8") / 9.81
    plain = bits(values, ArrayModel())
    values[:6] = np.nan, np.inf, -0.0, 5e-324, 1.7e308, -999.9
    values.view("u8")[6] = 0xFFF0_0000_0000_0123  # a signalling NaN
    blob = mixcode.compress_array(values)
    assert mixcode.decompress_array(blob).tobytes() == values.tobytes()
    assert 8 * len(blob) < 1.05 * plain < 30 * len(values)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("counts", [[31, 28, 31, 30] * 2, [90, 91, 90, 59], [365, 366], [45] * 3])
@pytest.mark.parametrize("hole", [280.5, np.nan, 1e20, 1.7e308])
def test_means_over_different_counts_cost_what_their_sums_do(counts, hole):
    rng = np.random.default_rng(0)
    terms = [rng.normal(280, 1, (count, 30, 40)).astype("f4") for count in counts]
    means = np.stack([each.mean(axis=0, dtype="f8") for each in terms])
    means[:, :5] = hole
    means[0, 9, :3] = np.inf, -0.0, 5e-324
    blob = mixcode.compress_array(means)
    assert mixcode.decompress_array(blob).tobytes() == means.tobytes()
    assert 8 * len(blob) < 24 * means.size < 0.75 * bits(means, ArrayModelV1())


@pytest.mark.parametrize(
    "name", ["contours", "smooth", "surface", "enlarged", "scaled", "means", "wide-records"]
)
def test_the_samples_take_the_ways_that_version_1_lacks(name):
    sample = (SAMPLES | LARGER)[f"array-{name}"]
    array, error = sample.make(sample.golden_count), sample.options.get("max_error")
    message = mixcode.encode(array, ArrayModel(error))
    with pytest.raises(mixcode.DamagedError):
        mixcode.decode(message, ArrayModelV1(), array.shape, array.dtype)


class LaterForm:
    def code(self, channel, symbols):
        channel.count(0)  # one series
        code_flag(channel, True)
        code_float(channel, 0.0)
        channel.count(3)


class LaterMethod:
    def code(self, channel, symbols):
        channel.count(0)
        channel.low_bits(0, 2)  # no quantizer and no mask
        code_key(channel, 0)
        code_key(channel, 1)
        for number in 0, 0, 8:  # the divisor, the order and the method
            channel.count(number)


@pytest.mark.parametrize("code", [LaterForm(), LaterMethod()])
def test_what_a_later_version_may_add_is_not_called_damage(code):
    message = mixcode.encode(np.zeros(200, int), code)
    with pytest.raises(mixcode.VersionError, match="newer"):
        mixcode.decode(message, ArrayModel(), 200, int)


@pytest.mark.parametrize("error", [None, 0.25])
def test_few_records_of_many_fields_cost_what_their_values_do(error):
    values = np.random.default_rng(0).integers(0, 3, (20, 3000)).astype("f4")
    records = values.view([(f"sensor_{number:05}", "f4") for number in range(3000)])[:, 0]
    blob = mixcode.compress_array(records, max_error=error)
    assert len(blob) < values.size * np.log2(3) / 8 + 100
    back = mixcode.decompress_array(blob)
    assert back.dtype == records.dtype and back.tobytes() == records.tobytes()


def test_wide_records_of_unlike_fields_are_still_rounded():
    dtype = [(f"f{number}", "<>"[number % 2] + "f8") for number in range(600)]
    records = np.zeros(3, dtype)
    values = np.random.default_rng(0).normal(size=(3, 600))
    records[:] = [tuple(row) for row in values]
    back = mixcode.decompress_array(mixcode.compress_array(records, max_error=0.1))
    assert 0.09 < np.abs(np.array(back.tolist()) - values).max() <= 0.1


NAMES = st.text("ab09_é\n٣", max_size=3)
MEMBERS = st.sampled_from(["f4", ">i2", "S3", "(2,)f8", "u1,f4"])
RUNS = st.tuples(
    NAMES, NAMES, st.integers(0, 10**20), st.integers(0, 5), st.integers(1, 300), MEMBERS
)


@settings(max_examples=50)
@given(st.lists(RUNS, min_size=1, max_size=4), st.booleans())
def test_any_runs_of_fields_come_back(runs, aligned):
    fields = {
        f"{stem}{number:0{digits}}{ending}": member
        for stem, ending, first, digits, count, member in runs
        for number in range(first, first + count)
    }
    dtype = np.dtype([("plain", "u1"), *fields.items()], align=aligned)
    packed, spelled = pack_dtype(dtype), pack_dtype(dtype, runs=False)
    assert pack_dtype(read_dtype(io.BytesIO(packed)), runs=False) == spelled
    assert packed == spelled or len(packed) <= len(spelled) - 1024


@pytest.mark.parametrize(("count", "digits"), [(100_001, 1), (0, 1), (100_000, 10**6)])
def test_runs_cannot_claim_more_than_a_header_could_spell_out(count, digits):
    numbers = b"".join(map(pack_number, (count, 2, 0, count, digits, 0)))
    packed = pack_word("{#") + numbers + b"".join(map(pack_word, ("f", "", "|u1")))
    with pytest.raises(mixcode.DamagedError, match="too many fields"):
        read_dtype(io.BytesIO(packed))


def test_a_subclass_reads_what_it_wrote_under_version_1():
    class Then(ArrayModelV1):
        pass

    class Now(ArrayModel):
        pass

    class Changed(ArrayModel):
        version = 3

    blob = mixcode.compress_array(LATITUDES[:9], Then())
    assert mixcode.decompress_array(blob, Now()).tobytes() == LATITUDES[:9].tobytes()
    with pytest.raises(mixcode.VersionError, match="version 1"):
        mixcode.decompress_array(blob, Changed())
