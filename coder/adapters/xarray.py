"""The `encoding` for xarray's `to_zarr`, from what only a dataset's attributes can tell."""

from collections.abc import Hashable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from mixcode.adapters import numcodecs, zarr
from mixcode.adapters.chunks import plain_settings
from mixcode.errors import ArgumentError, ArgumentTypeError
from mixcode.fenv import default_fenv

if TYPE_CHECKING:
    from xarray import Dataset, Variable

_FILLS = {"_FillValue", "missing_value"}
_PACKING = {"scale_factor", "add_offset", "_Unsigned"}
_TIMES = {"units", "calendar", "dtype"}
_LAYOUT = {2: {"chunks"}, 3: {"chunks", "shards", "fill_value"}}


@default_fenv
def encoding(
    dataset: "Dataset", max_error: Mapping[Any, float] | None = None, *, zarr_format: int = 3
) -> dict[Hashable, dict[str, Any]]:
    """Mixcode for each variable of numbers or times, lossless unless `max_error` names it.

    Bounds are in physical units. Give `to_zarr` the same `zarr_format`.
    """
    bounds = {} if max_error is None else max_error
    if not isinstance(bounds, Mapping):
        raise ArgumentTypeError(f"max_error must map names of variables to bounds, not {bounds!r}")
    if zarr_format not in _LAYOUT:
        raise ArgumentError(f"zarr_format must be 2 or 3, not {zarr_format!r}")
    for name in bounds:
        if name not in dataset.variables:
            raise ArgumentError(f"max_error names {name!r}, which the dataset does not have")
        if (dtype := dataset.variables[name].dtype).kind not in "iufc":
            raise ArgumentError(f"max_error names {name!r}, which holds {dtype}, not numbers")
    return {
        name: _encoding_of(variable, bounds.get(name), zarr_format)
        for name, variable in dataset.variables.items()
        if variable.dtype.kind in "biufcmM"
    }


def _encoding_of(variable: "Variable", bound: float | None, zarr_format: int) -> dict[str, Any]:
    kept = _kept_encoding(variable, zarr_format)
    settings = {} if bound is None else _settings(bound, {**variable.attrs, **kept})
    if zarr_format == 2:
        return {**kept, "filters": None, "compressors": numcodecs.Mixcode(**settings)}
    codec = zarr.Mixcode(**settings)
    return {**kept, "filters": None, "serializer": codec, "compressors": None}


def _kept_encoding(variable: "Variable", zarr_format: int) -> dict[str, Any]:
    """Packing and casts are left out, since they may suit only the values of an earlier file."""
    given, keys = variable.encoding, _LAYOUT[zarr_format]
    if variable.dtype.kind in "mM":
        keys = keys | _TIMES | _FILLS
    elif _PACKING & given.keys() or given.get("dtype", variable.dtype) != variable.dtype:
        keys = keys - {"fill_value"}
    else:
        keys = keys | _FILLS
    return {key: value for key, value in given.items() if key in keys}


def _settings(bound: float, attributes: dict[Any, Any]) -> dict[str, Any]:
    """The attributes hold packing only if the values are still packed."""
    fills = [attributes[key] for key in _FILLS if attributes.get(key) is not None]
    error, exact = plain_settings(bound, [v for f in fills for v in np.ravel(f)])
    if not error or "_Unsigned" in attributes:  # where −1 and 0 are the two ends of the range
        return {}
    if "scale_factor" in attributes:
        # A little less, because unpacking rounds too.
        error *= 0.999 / abs(np.asarray(attributes["scale_factor"]).item())
    return {"max_error": error, "exact": exact, "cautious": False}
