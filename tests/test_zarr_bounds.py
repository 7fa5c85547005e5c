"""What `max_error` must leave alone in Zarr arrays, whose codec sees only numbers."""

import pickle

import numcodecs
import numpy as np
import pytest
import xarray as xr
import zarr
from zarr.codecs import ShardingCodec, TransposeCodec
from zarr.codecs import numcodecs as filters
from zarr.core.metadata import ArrayV2Metadata, ArrayV3Metadata

import mixcode
from mixcode.zarr import Mixcode

pytestmark = pytest.mark.filterwarnings(
    "ignore::zarr.errors.ZarrUserWarning", "ignore::zarr.errors.UnstableSpecificationWarning"
)
both_formats = pytest.mark.parametrize("version", [2, 3])

WALK = np.random.default_rng(0).normal(size=(60, 80)).cumsum(0).cumsum(1) / 10
GAPS = np.random.default_rng(1).random(WALK.shape) < 0.08
DIMS = ("y", "x")


def plain(version, error, **settings):
    if version == 3:
        return {"serializer": Mixcode(error, **settings), "compressors": None}
    return {"compressors": numcodecs.get_codec({"id": "mixcode", "max_error": error, **settings})}


def create(store, data, version=3, **options):
    options = {"chunks": data.shape, "zarr_format": version, **options}
    zarr.create_array(store, shape=data.shape, dtype=data.dtype, **options)[:] = data
    return zarr.open_array(store)


def through(store, dataset, encoding=None, version=3, **options):
    dataset.to_zarr(store, encoding=encoding, zarr_format=version, consolidated=False, **options)
    return xr.open_zarr(store, consolidated=False, chunks=None).load()


def assert_rounded(back, values, bound):
    """Gaps are where they were, and the bound is both kept and used."""
    assert np.array_equal(np.isnan(back), np.isnan(values))
    assert bound / 3 < np.nanmax(np.abs(np.asarray(back) - np.asarray(values))) <= bound


@both_formats
@pytest.mark.parametrize(
    ("dtype", "fill", "offset"), [("i2", -32767, -32700), ("u1", 255, 240), ("i2", 7, 0)]
)
def test_packed_integers_are_exact(tmp_path, version, dtype, fill, offset):
    values = np.clip(np.rint(WALK * 5) + offset, -32766, 254)
    values[GAPS | (values == fill)] = np.nan
    encoding = {"t": {"dtype": dtype, "_FillValue": fill, **plain(version, 2)}}
    back = through(tmp_path, xr.Dataset({"t": (DIMS, values)}), encoding, version)
    np.testing.assert_array_equal(back.t, values)


@both_formats
@pytest.mark.parametrize("fill", [-1, 0, 1, -9, 9.9, -2.37])
@pytest.mark.parametrize("error", [0.5, 0.3])
def test_a_fill_value_among_floats_is_neither_gained_nor_lost(tmp_path, version, fill, error):
    values = np.where(GAPS, np.nan, WALK).astype(np.float32)
    encoding = {"t": {"_FillValue": fill, **plain(version, error)}}
    back = through(tmp_path, xr.Dataset({"t": (DIMS, values)}), encoding, version)
    assert_rounded(back.t, values, error)


@both_formats
def test_dates_do_not_move(tmp_path, version):
    dates = np.datetime64("2020-01-01", "s") + np.arange(1000).reshape(20, 50) ** 2
    back = through(tmp_path, xr.Dataset({"t": (DIMS, dates)}), {"t": plain(version, 2)}, version)
    assert np.array_equal(back.t, dates)


def test_a_structured_fill_value_and_integer_fields_are_kept(tmp_path):
    table = np.zeros(WALK.size, [("id", "i4"), ("x", "f4")])
    table["id"], table["x"] = np.arange(WALK.size), WALK.ravel()
    table[7] = (-5, 2.03)
    back = create(tmp_path, table, fill_value=table[7], **plain(3, 1))[:]
    assert back[7] == table[7] and np.array_equal(back["id"], table["id"])
    assert_rounded(back["x"], table["x"], 1)


@both_formats
@pytest.mark.parametrize("fill", [2.03, -3.0])
def test_the_arrays_own_fill_value_is_kept_when_new_and_when_reopened(tmp_path, version, fill):
    values = WALK.copy()
    values[7, 7] = fill
    stored = create(tmp_path, values, version, fill_value=fill, **plain(version, 0.5))
    assert np.array_equal(stored[:] == fill, values == fill)
    stored[:] = values
    assert np.array_equal(stored[:] == fill, values == fill)
    assert_rounded(stored[:], values, 0.5)


def test_an_unlisted_fill_value_outside_the_data_is_kept():
    values, codec = WALK.copy(), plain(2, 0.3)["compressors"]
    values[7, 7] = WALK.min() - 0.01
    assert codec.decode(codec.encode(values))[7, 7] == values[7, 7]


def test_a_flat_array_may_be_a_filters_output_and_is_not_rounded():
    steps, codec = numcodecs.Delta("f8").encode(WALK), plain(2, 0.3)["compressors"]
    assert np.array_equal(codec.decode(codec.encode(steps)), steps)


def test_format_2_sees_a_filter_that_keeps_the_shape(tmp_path):
    chain = [numcodecs.AsType("f4", "f8")]
    stored = create(tmp_path, WALK, 2, filters=chain, **plain(2, 0.3))
    assert np.array_equal(stored[:], WALK.astype("f4"))
    stored[:] = -WALK
    assert np.array_equal(stored[:], -WALK.astype("f4"))


FILTERS = {
    "Delta": {"dtype": "f8"},
    "FixedScaleOffset": {"offset": 0, "scale": 0.5, "dtype": "f8"},
    "BitRound": {"keepbits": 20},
}


@both_formats
@pytest.mark.parametrize("error", [None, 1.5])
@pytest.mark.parametrize("values", [WALK, WALK.ravel()], ids=["2-D", "1-D"])
@pytest.mark.parametrize("name", FILTERS)
def test_a_filtered_chunk_is_not_rounded(tmp_path, version, error, values, name):
    chain = [getattr(filters if version == 3 else numcodecs, name)(**FILTERS[name])]
    wanted = create(tmp_path / "zstd", values * 50, version, filters=chain)
    stored = create(tmp_path / "ours", values * 50, version, filters=chain, **plain(version, error))
    assert np.array_equal(stored[:], wanted[:])


@pytest.mark.parametrize(
    "layout",
    [
        {"shards": (WALK.size,), "chunks": (1200,), "serializer": Mixcode(0.01)},
        {"serializer": ShardingCodec(chunk_shape=(1200,), codecs=[Mixcode(0.01)])},
    ],
)
def test_a_filter_is_seen_inside_and_outside_shards(tmp_path, layout):
    values, options = WALK.ravel(), {"compressors": None, **layout}
    stored = create(tmp_path / "delta", values, filters=[filters.Delta(dtype="f8")], **options)
    assert np.abs(stored[:] - values).max() < 1e-9
    assert_rounded(create(tmp_path / "bare", values, **options)[:], values, 0.01)


def test_transposing_is_no_reason_not_to_round(tmp_path):
    stored = create(tmp_path, WALK, filters=[TransposeCodec(order=(1, 0))], **plain(3, 0.01))
    assert_rounded(stored[:], WALK, 0.01)


def test_a_filter_that_misstates_its_dtype_is_refused(tmp_path):
    narrowing = filters.Quantize(digits=2, dtype="f8", astype="f4")
    with pytest.raises(mixcode.ArgumentError, match="filter gives float32"):
        create(tmp_path, WALK, filters=[narrowing], **plain(3, None))


@both_formats
def test_integers_and_series_are_rounded_on_request(tmp_path, version):
    counts = np.rint(WALK.ravel() * 100).astype(np.int32)
    assert_rounded(
        create(tmp_path, counts, version, **plain(version, 2, cautious=False))[:], counts, 2
    )


def test_appending_to_chunks_that_were_rounded_without_caution_moves_none(tmp_path):
    stored = create(tmp_path, WALK[:30], chunks=WALK.shape, **plain(3, 0.3))
    (tmp_path / "c/0/0").write_bytes(mixcode.compress_array(WALK, max_error=0.3))
    before = stored[:]
    pickle.loads(pickle.dumps(stored)).append(WALK[30:])
    after = zarr.open_array(tmp_path)[:]
    assert np.array_equal(after[:30], before)
    assert_rounded(after[30:], WALK[30:], 0.3)


@pytest.mark.parametrize(
    ("version", "layout"), [(2, {}), (3, {}), (3, {"chunks": (30, 80), "shards": (60, 80)})]
)
def test_a_derived_variable_does_not_inherit_the_bound(tmp_path, version, layout):
    encoding = {"t": {**plain(version, 0.3), **layout}}
    opened = through(tmp_path / "a", xr.Dataset({"t": (DIMS, WALK)}), encoding, version)
    opened["t"] /= 1000
    assert "max_error=0.3" in repr(opened.t.encoding)
    xr.testing.assert_equal(through(tmp_path / "b", opened, None, version), opened)
    appended = through(tmp_path / "b", opened, None, version, append_dim="y")
    xr.testing.assert_equal(appended.isel(y=slice(60, None)), opened)


@both_formats
def test_the_xarray_encoding_bounds_what_is_named_and_keeps_the_rest(tmp_path, version):
    values = np.where(GAPS, np.nan, WALK)
    days = np.datetime64("2020-01-01", "ns") + np.arange(60) * np.timedelta64(1, "D")
    variables = dict.fromkeys(["packed", "filled", "other"], (DIMS, values))
    variables |= {"series": ("y", WALK[:, 40]), "name": ("y", days.astype(str).astype(object))}
    data = xr.Dataset(variables, {"y": days, "level": 2.5})
    data["other"].encoding = {"dtype": "i1", "scale_factor": 0.01, **plain(version, 5)}
    data["packed"].encoding = {"dtype": "i2", "scale_factor": 0.001, "_FillValue": -32767}
    data["filled"].encoding = {"_FillValue": 3.0}
    bounds = {"packed": 0.05, "filled": 0.5, "series": 0.1}
    encoding = mixcode.xarray.encoding(data, max_error=bounds, zarr_format=version)
    through(tmp_path, data.isel(y=slice(40)), encoding, version)
    back = through(tmp_path, data.isel(y=slice(40, None)), None, version, append_dim="y")
    for name, bound in bounds.items():
        assert_rounded(back[name][:40], data[name][:40], bound)
        assert_rounded(back[name][40:], data[name][40:], bound)
    xr.testing.assert_equal(back.drop_vars(bounds), data.drop_vars(bounds))


@both_formats
def test_a_bound_on_values_that_are_still_packed_is_in_physical_units(tmp_path, version):
    packed = np.where(GAPS, 7, np.rint(WALK * 100)).astype(np.int16)
    data = xr.Dataset({"t": (DIMS, packed, {"scale_factor": 0.01, "_FillValue": 7})})
    encoding = mixcode.xarray.encoding(data, {"t": 0.05}, zarr_format=version)
    assert_rounded(through(tmp_path, data, encoding, version).t, xr.decode_cf(data).t, 0.05)


@pytest.mark.parametrize(
    ("bounds", "cause"),
    [({"u": 1}, "does not have"), ({"day": 1}, "not numbers"), ({"t": -1}, "negative"), (1, "map")],
)
def test_the_xarray_encoding_names_a_bad_bound(bounds, cause):
    data = xr.Dataset({"t": (DIMS, WALK), "day": np.datetime64("2020-01-01", "s")})
    with pytest.raises(mixcode.MixcodeError, match=cause):
        mixcode.xarray.encoding(data, bounds)


COPIES = {
    "from_array": lambda store, like: zarr.from_array(store, data=like, write_data=False),
    "empty_like": lambda store, like: zarr.empty_like(
        like, store=store, zarr_format=like.metadata.zarr_format
    ),
}


@pytest.mark.parametrize("reopened", [False, True])
@pytest.mark.parametrize(
    ("version", "layout", "how"),
    [
        *((version, {}, how) for version in (2, 3) for how in COPIES),
        (3, {"chunks": (30, 80), "shards": (60, 80)}, "from_array"),
    ],
)
def test_an_array_made_like_another_is_lossless(version, layout, reopened, how):
    first, second = {}, {}
    options = {"zarr_format": version, **layout, **plain(version, 0.3)}
    source = zarr.create_array(first, data=WALK, **options)
    copy = COPIES[how](second, zarr.open_array(first) if reopened else source)
    copy[:30], copy.attrs["units"] = WALK[:30], "K"
    copy.resize(WALK.shape)
    zarr.open_array(second)[30:] = WALK[30:]
    assert np.array_equal(zarr.open_array(second)[:], WALK)
    zarr.open_array(first)[:] = -WALK
    assert_rounded(zarr.open_array(first)[:], -WALK, 0.3)


@both_formats
def test_a_stored_codec_is_lossless_in_an_array_that_shares_its_data_type(version):
    stored = create({}, WALK, version, **plain(version, 0.3))
    codecs = {"serializer": stored.serializer or "auto", "compressors": stored.compressors}
    options = {"shape": WALK.shape, "dtype": stored.metadata.dtype, "zarr_format": version}
    other = zarr.create_array({}, **options, **codecs)
    other[:] = WALK
    assert np.array_equal(other[:], WALK)


@both_formats
def test_a_bound_that_is_given_holds_through_copies_attributes_and_appends(version):
    spelled = {
        2: {"compressors": {"id": "mixcode", "max_error": 0.3}},
        3: {"serializer": Mixcode(0.3).to_dict(), "compressors": None},
    }[version]
    source, codec = create({}, WALK, version, **plain(version, 1e-9)), plain(version, 0.3)
    for options in codec, codec, spelled:
        made = zarr.create_array(store := {}, data=source, zarr_format=version, **options)
        for array in made, zarr.open_array(store):
            array.attrs["units"] = "K"
            array.info_complete()
            array.resize(WALK.shape)
            array.append(-WALK)
            assert_rounded(array[60:], -WALK, 0.3)
        zarr.open_array(store)[:60] = WALK
        assert_rounded(made[:60], WALK, 0.3)


@pytest.mark.parametrize(
    ("version", "method"),
    [
        (3, ArrayV3Metadata.__init__),
        (2, ArrayV2Metadata.__init__),
        (2, ArrayV2Metadata.to_dict),
    ],
)
def test_a_codec_that_cannot_see_its_array_is_lossless(monkeypatch, version, method):
    monkeypatch.setattr(method, "__code__", method.__code__.replace(co_qualname="renamed"))
    chain = [filters.Delta(dtype="f8") if version == 3 else numcodecs.Delta("f8")]
    stored = create({}, WALK, version, filters=chain, **plain(version, 0.3, cautious=False))
    assert np.abs(stored[:] - WALK).max() < 1e-9
    stored[:] = -WALK
    assert np.abs(stored[:] + WALK).max() < 1e-9
