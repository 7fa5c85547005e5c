"""`relative_error` through the codecs and xarray."""

import numcodecs
import numpy as np
import pytest
import xarray as xr
import zarr

import mixcode

VALUES = np.exp(5 * np.random.default_rng(0).normal(size=(40, 50)))


def worst(back):
    return np.abs(back / VALUES - 1).max()


def options(zarr_format, **settings):
    if zarr_format == 2:
        return {"compressors": numcodecs.get_codec({"id": "mixcode", **settings})}
    return {"serializer": mixcode.zarr.Mixcode(**settings), "compressors": None}


@pytest.mark.parametrize("zarr_format", [2, 3])
def test_a_store_keeps_its_bound_as_rows_are_added(zarr_format):
    store, codec = {}, options(zarr_format, relative_error=0.01)
    shape = {"shape": VALUES.shape, "chunks": VALUES.shape, "dtype": "f8"}
    zarr.create_array(store, zarr_format=zarr_format, **shape, **codec)
    for row in range(0, 40, 8):
        zarr.open_array(store)[row : row + 8] = VALUES[row : row + 8]
    assert 0.009 < worst(zarr.open_array(store)[:]) <= 0.01


@pytest.mark.parametrize("zarr_format", [2, 3])
def test_xarray_bounds_the_named_variable_and_a_copy_inherits_no_bound(zarr_format):
    data = xr.Dataset(dict.fromkeys("ab", (("y", "x"), VALUES)))
    encoding = mixcode.xarray.encoding(data, relative_error={"a": 0.01}, zarr_format=zarr_format)
    first, second, how = {}, {}, {"zarr_format": zarr_format, "consolidated": False}
    data.to_zarr(first, encoding=encoding, **how)
    back = xr.open_zarr(first, consolidated=False, chunks=None).load()
    assert 0.009 < worst(back.a.values) <= 0.01 and worst(back.b.values) == 0
    back.a.values = VALUES
    back.to_zarr(second, **how)
    assert worst(xr.open_zarr(second, consolidated=False).a.values) == 0


def test_values_that_are_packed_with_an_offset_are_not_rounded():
    data = xr.Dataset({"a": (("y", "x"), VALUES, {"add_offset": -5.0})})
    codec = mixcode.xarray.encoding(data, relative_error={"a": 0.01})["a"]["serializer"]
    assert codec == mixcode.zarr.Mixcode()
