import json
import pickle
import subprocess
import sys

import numcodecs
import numpy as np
import pytest
import xarray as xr
import zarr

import mixcode
from mixcode.zarr import Mixcode

pytestmark = pytest.mark.filterwarnings("ignore::zarr.errors.UnstableSpecificationWarning")

WALK = np.random.default_rng(0).normal(size=(48, 12, 20)).cumsum(0).cumsum(2)
FIELD = (285 + WALK / 10).astype(np.float32)


def create(store, like=FIELD, codec=None, **options):
    options = {"chunks": like.shape, "compressors": None, **options}
    return zarr.create_array(
        store, shape=like.shape, dtype=like.dtype, serializer=codec or Mixcode(), **options
    )


@pytest.mark.parametrize("dtype", ["?", "u1", ">i4", "f2", "f4", ">f8", "c8", "M8[s]", "U3"])
def test_dtypes_come_back_from_uneven_chunks(tmp_path, dtype):
    array = (WALK[:8] * 5).astype(int).astype(dtype)
    create(tmp_path, array, chunks=(5, 12, 16))[:] = array
    assert np.array_equal(zarr.open_array(tmp_path)[:], array)


@pytest.mark.parametrize("options", [{"config": {"order": "F"}}, {}])
def test_a_chunk_is_the_file_of_its_array_in_either_order(tmp_path, options):
    create(tmp_path, **options)[:] = np.asfortranarray(FIELD)
    assert (tmp_path / "c/0/0/0").read_bytes() == mixcode.compress_array(FIELD)


def test_shards_and_scalars(tmp_path):
    create(tmp_path / "a", chunks=(24, 12, 10), shards=(48, 12, 20))[:] = FIELD
    assert np.array_equal(zarr.open_array(tmp_path / "a")[20:30], FIELD[20:30])
    create(tmp_path / "b", np.array(2.5))[()] = 2.5
    assert zarr.open_array(tmp_path / "b")[()] == 2.5


def test_a_fresh_process_opens_both_formats_without_importing_mixcode(tmp_path):
    create(tmp_path / "3")[:] = FIELD
    compressor = numcodecs.get_codec({"id": "mixcode"})
    zarr.create_array(tmp_path / "2", data=FIELD, zarr_format=2, compressors=compressor, order="F")
    script = "import sys, zarr; [sys.stdout.buffer.write(zarr.open(n)[:].tobytes()) for n in '32']"
    result = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True)
    assert result.stdout == 2 * FIELD.tobytes(), result.stderr


def test_the_codec_is_reached_from_the_package_alone():
    script = "import sys, mixcode; assert 'zarr' not in sys.modules; mixcode.zarr.Mixcode()"
    script += "; mixcode.xarray.encoding; mixcode.numcodecs.Mixcode()"
    subprocess.run([sys.executable, "-c", script], check=True)


def test_appends_and_overwrites_keep_the_bound(tmp_path):
    stored = create(tmp_path, FIELD[:0], Mixcode(max_error=0.01), chunks=FIELD.shape)
    for step in FIELD:
        stored.append(step[None])
    truth = FIELD.copy()
    for row in range(6):
        truth[:, row, ::2] = stored[:, row, ::2] = FIELD[:, row, ::2] * np.float32(row - 2.5)
    assert 0.009 < np.abs(stored[:] - truth).max() <= 0.01


def test_the_fill_value_is_exact_even_among_the_data(tmp_path):
    stored = create(tmp_path, codec=Mixcode(max_error=0.1), fill_value=285.03)
    stored[1:] = FIELD[1:]
    assert np.all(stored[0] == np.float32(285.03))


def test_xarray_still_masks_after_lossy_appends(tmp_path):
    masked = np.where(WALK > 20, np.nan, FIELD)
    data = xr.Dataset({"t": (("time", "y", "x"), masked)})
    encoding = {"serializer": Mixcode(0.01), "compressors": None, "_FillValue": -999.9}
    data.isel(time=slice(24)).to_zarr(
        tmp_path, encoding={"t": {**encoding, "chunks": FIELD.shape}}, consolidated=False
    )
    data.isel(time=slice(24, None)).to_zarr(tmp_path, append_dim="time", consolidated=False)
    back = xr.open_zarr(tmp_path, consolidated=False).t.values
    assert np.isnan(masked).any()
    np.testing.assert_allclose(back, masked, atol=0.01, rtol=0)
    assert (tmp_path / "t/c/0/0/0").stat().st_size < FIELD.nbytes / 6


def test_settings_survive_strict_json_and_pickling():
    codec = Mixcode(np.float32(0.5), exact=[np.float32(-999.9), np.nan, 2**63 + 1])
    assert Mixcode.from_dict(json.loads(json.dumps(codec.to_dict(), allow_nan=False))) == codec
    assert pickle.loads(pickle.dumps(codec)) == codec
    assert codec.exact == (float(np.float32(-999.9)), 2**63 + 1)


def test_what_cannot_work_is_refused_before_any_write(tmp_path):
    with pytest.raises(mixcode.ArgumentError, match="max_error"):
        Mixcode(max_error=-1)
    with pytest.raises(mixcode.VersionError, match="future"):
        Mixcode.from_dict({"name": "mixcode", "configuration": {"future": 3}})
    with pytest.raises(mixcode.VersionError, match="future"):
        numcodecs.get_codec({"id": "mixcode", "future": 3})
    with pytest.raises(mixcode.ArgumentTypeError, match="fixed-width"):
        zarr.create_array(tmp_path, shape=3, dtype=str, serializer=Mixcode())


@pytest.mark.parametrize("other", [FIELD[:24], FIELD.view("i4"), np.zeros(10**5)])
def test_another_arrays_chunk_is_refused(tmp_path, other):
    stored = create(tmp_path)
    stored[:] = FIELD
    (tmp_path / "c/0/0/0").write_bytes(mixcode.compress_array(other))
    with pytest.raises((mixcode.DamagedError, mixcode.LimitError)):
        stored[:]


def test_numcodecs_fills_a_buffer_and_never_rounds_plain_bytes():
    codec = numcodecs.get_codec({"id": "mixcode", "max_error": 2, "exact": [-1]})
    assert numcodecs.get_codec(json.loads(json.dumps(codec.get_config()))) == codec
    out = np.empty_like(FIELD)
    codec.decode(codec.encode(FIELD), out)
    assert 1 < np.abs(out - FIELD).max() <= 2
    assert codec.decode(codec.encode(FIELD.tobytes())).tobytes() == FIELD.tobytes()
