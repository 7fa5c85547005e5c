"""Symbols that are not yet an array keep their values, or are refused by name."""

import array
from collections import deque
from datetime import UTC, datetime
from functools import partial

import dask.array as da
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import xarray as xr

import mixcode
from mixcode.errors import MixcodeError
from mixcode.models import Categorical, Coin, Gaussian, Network, Uniform

BIG = 2**53 + 1
NOON = datetime(2020, 1, 1, 12)
ZONED = NOON.replace(tzinfo=UTC)
NULLABLE = pd.Series([BIG, None], dtype="Int64")
MASKED = np.ma.masked_equal([1, 2], 2)
FAR_DAY, NANOSECOND = np.datetime64("3000-01-01"), np.datetime64(1, "ns")


def polars(make):
    return lambda: make(pytest.importorskip("polars"))


class MaskedWhenRead:
    """As a netCDF variable is."""

    def __init__(self, array):
        self.array = array

    def __array__(self, dtype=None, copy=None):
        return self.array


REFUSED = {
    "missing values": [
        NULLABLE,
        NULLABLE.array,
        NULLABLE.to_frame(),
        NULLABLE.astype("int64[pyarrow]"),
        NULLABLE.astype("category"),
        pd.Index(NULLABLE),
        xr.DataArray(NULLABLE),
        [NULLABLE, NULLABLE],
        pd.Series([1.5, None], dtype="Float64"),
        pd.Series([True, None], dtype="boolean"),
        pa.array([BIG, None]),
        pa.chunked_array([[BIG], [None]], pa.int64()),
        pa.table({"a": [BIG, None]}),
        pa.array([BIG, None]).dictionary_encode(null_encoding="encode"),
        polars(lambda pl: pl.Series([BIG, None])),
        polars(lambda pl: pl.Series(["a", None])),
        polars(lambda pl: pl.Series([[BIG, None]], dtype=pl.Array(pl.Int64, 2))),
        polars(lambda pl: pl.DataFrame({"a": [BIG, None]})),
    ],
    "column 'a' of u?int64": [
        pd.DataFrame({"b": [0.5], "a": [BIG]}),
        pd.DataFrame({"a": [2**63 - 1], "b": [0.5]}),
        pd.DataFrame({"a": np.uint64([2**63 + 1]), "b": [-1]}),
        pa.table({"a": [BIG], "b": [0.5]}),
        polars(lambda pl: pl.DataFrame({"a": [BIG], "b": [0.5]})),
        polars(lambda pl: pl.Series([{"a": BIG, "b": 0.5}])),
    ],
    "time zone UTC": [
        pd.Series([ZONED]),
        pd.DataFrame({"a": [ZONED]}),
        pd.Series([ZONED], dtype=pd.ArrowDtype(pa.timestamp("s", "UTC"))),
        pa.array([ZONED]),
        polars(lambda pl: pl.Series([ZONED])),
        polars(lambda pl: pl.DataFrame({"a": [ZONED]})),
    ],
    "the list's common dtype": [
        [1, "a"],
        [[1.5], ["a"]],
        [b"a", "b"],
        ["a\0"],
        [b"a\0"],
        polars(lambda pl: pl.Series(["a\0"])),
        [BIG, 0.5],
        [BIG, float("nan")],
        [BIG, 1j],
        [2**63 + 1, -1],
        deque([BIG, 0.5]),
        [np.int64(BIG), np.float32(1)],
        [np.array([BIG]), np.array([0.5])],
        [np.timedelta64(1, "s"), 1],
        [FAR_DAY, NANOSECOND],
    ],
    "mask": [MASKED, [MASKED, MASKED], MaskedWhenRead(MASKED), da.from_array(MASKED)],
}


@pytest.mark.parametrize(
    ("words", "values"), [(words, each) for words, cases in REFUSED.items() for each in cases]
)
def test_what_would_change_is_refused(words, values):
    values = values() if callable(values) else values
    calls = (mixcode.compress_array, mixcode.encode, mixcode.measure)
    for call in calls[0], *(partial(call, model=Gaussian(0, 1)) for call in calls[1:]):
        if words == "mask" and type(values) is not list and call is calls[0]:  # which keeps it
            continue
        with pytest.raises(MixcodeError, match=words):
            call(values)


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (NULLABLE.dropna(), [BIG]),
        (NULLABLE.dropna().astype("int64[pyarrow]"), [BIG]),
        (NULLABLE.dropna().astype("int64").astype("category"), [BIG]),
        (pd.Series([1.5, np.nan]), [1.5, np.nan]),
        (pd.Series(pd.arrays.SparseArray([1.5, np.nan])), [1.5, np.nan]),
        (pd.Series([NOON, None], dtype="M8[s]"), np.array([NOON, "NaT"], "M8[s]")),
        (pd.DataFrame({"a": [2**60, 3], "b": [0.5, np.nan]}), [[2.0**60, 0.5], [3, np.nan]]),
        (pd.DataFrame([[BIG, 1]], columns=["a", "a"]), [[BIG, 1]]),
        (xr.DataArray([[1.5, np.nan]]), [[1.5, np.nan]]),
        (pa.array([1.5, np.nan]), [1.5, np.nan]),
        (pa.table({"a": [1], "b": [0.5]}), [[1, 0.5]]),
        (polars(lambda pl: pl.Series([1.5, np.nan])), [1.5, np.nan]),
        (polars(lambda pl: pl.DataFrame({"a": [1], "b": [0.5]})), [[1, 0.5]]),
        (polars(lambda pl: pl.Series([[BIG, 1]], dtype=pl.Array(pl.Int64, 2))), [[BIG, 1]]),
        (MaskedWhenRead(np.ma.array([1, 2])), [1, 2]),
        ([True, 2**60, 0.5, 1e300], [1, 2.0**60, 0.5, 1e300]),
        ([np.arange(2), (2, 3.5)], [[0, 1], [2, 3.5]]),
        ((("a", "b\0c"),), [["a", "b\0c"]]),
        ([FAR_DAY, np.datetime64("NaT", "s")], np.array([FAR_DAY, "NaT"], "M8[s]")),
        (range(3), [0, 1, 2]),
        (array.array("h", [1, 2]), np.int16([1, 2])),
        (bytearray(b"ab"), np.uint8([97, 98])),
        ([[], []], np.zeros((2, 0))),
    ],
)
def test_what_keeps_its_values_is_taken(values, expected):
    blob = mixcode.compress_array(values() if callable(values) else values)
    np.testing.assert_array_equal(mixcode.decompress_array(blob), expected, strict=True)


@pytest.mark.parametrize("model", [Uniform, Coin, Categorical, partial(Gaussian, scale=1), Network])
def test_a_missing_parameter_is_refused(model):
    with pytest.raises(MixcodeError, match=r"(?i)nan|must be integers"):
        mixcode.encode([0, 0], model(pd.Series([1, None], dtype="Int64")))


@pytest.mark.parametrize("read", [MaskedWhenRead, partial(da.from_array, chunks=2)])
def test_a_mask_that_comes_with_reading_is_kept(read):
    masked = np.ma.masked_equal([1.5, -999, 2.5, -999, 3.5], -999)
    back = mixcode.decompress_array(mixcode.compress_array(read(masked)))
    assert back.tolist() == [1.5, None, 2.5, None, 3.5] and back.fill_value == -999
    assert np.array_equal(back.data, masked.data)
