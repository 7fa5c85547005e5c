"""Variables of array files, given to `compress_array` as they are. installs.py runs them all."""

import numpy as np
import pytest
import xarray as xr
import zarr

import mixcode

VALUES = np.arange(60.0).reshape(6, 10) / 4
GAPS = VALUES % 3 == 1


def again(variable, **options):
    return mixcode.decompress_array(mixcode.compress_array(variable, **options))


@pytest.mark.filterwarnings("ignore:numpy.ndarray size changed")
@pytest.mark.parametrize("options", [{}, {"max_error": 0.01}])
def test_a_netcdf_variable_keeps_its_mask(tmp_path, options):
    with pytest.importorskip("netCDF4").Dataset(tmp_path / "a.nc", "w") as file:
        axes = file.createDimension("y", 6), file.createDimension("x", 10)
        file.createVariable("whole", "f4", axes)[:] = VALUES
        file.createVariable("plain", "f4", axes, fill_value=-9)
        file.createVariable("packed", "i2", axes, fill_value=-9).scale_factor = 0.25
        for name in "plain", "packed":
            file[name][:] = np.ma.array(VALUES, mask=GAPS)
            back = again(file[name], **options)
            assert np.array_equal(back.mask, GAPS) and back.fill_value == -9
            assert np.abs(back - VALUES).max() <= options.get("max_error", 0)
        assert np.array_equal(again(file["whole"]), VALUES)
        assert again(file.createVariable("unset", "f8")).mask


def test_an_hdf5_dataset_and_one_of_its_fields(tmp_path):
    with pytest.importorskip("h5py").File(tmp_path / "a.h5", "w") as file:
        file["values"], file["pairs"] = VALUES, VALUES.view([("a", "f8"), ("b", "f8")])
        assert np.array_equal(again(file["values"]), VALUES)
        assert np.array_equal(again(file["pairs"]), file["pairs"][:])
        assert np.array_equal(again(file["pairs"].fields("b")), VALUES[:, 1::2])


def test_zarr_and_xarray_variables():
    assert np.array_equal(again(zarr.create_array({}, data=VALUES)), VALUES)
    labelled = xr.DataArray(np.ma.array(VALUES, mask=GAPS))
    for variable in labelled, labelled.variable, labelled.chunk(3):
        np.testing.assert_array_equal(again(variable), np.where(GAPS, np.nan, VALUES))
