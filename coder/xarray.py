"""The `encoding` for xarray's `to_zarr`, from what only a dataset's attributes can tell."""

from collections.abc import Hashable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from mixcode import numcodecs, zarr
from mixcode.container.chunks import Settings
from mixcode.container.naming.coding import DEFAULT_LEVEL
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
    dataset: "Dataset",
    max_error: Mapping[Any, float] | None = None,
    *,
    relative_error: Mapping[Any, float] | None = None,
    level: int = DEFAULT_LEVEL,
    zarr_format: int = 3,
) -> dict[Hashable, dict[str, Any]]:
    """Mixcode for each variable of numbers or times, lossless unless a bound names it. Bounds are
    in physical units. Give `to_zarr` the same `zarr_format`."""
    errors = _checked_bounds(dataset, "max_error", max_error)
    relatives = _checked_bounds(dataset, "relative_error", relative_error)
    if zarr_format not in _LAYOUT:
        raise ArgumentError(f"zarr_format must be 2 or 3, not {zarr_format!r}")
    encodings = {}
    for name, variable in dataset.variables.items():
        if variable.dtype.kind in "biufcmM":
            kept = _kept_encoding(variable, zarr_format)
            settings = _settings(errors.get(name), relatives.get(name), {**variable.attrs, **kept})
            codec = (numcodecs if zarr_format == 2 else zarr).Mixcode(**settings, level=level)
            place = "compressors" if zarr_format == 2 else "serializer"
            encodings[name] = {**kept, "filters": None, "compressors": None, place: codec}
    return encodings


def _checked_bounds(dataset: "Dataset", keyword: str, bounds: Any) -> Mapping[Any, float]:
    if not isinstance(bounds, Mapping | None):
        raise ArgumentTypeError(f"{keyword} must map names of variables to bounds, not {bounds!r}")
    for name in bounds or ():
        if name not in dataset.variables:
            raise ArgumentError(f"{keyword} names {name!r}, which the dataset does not have")
        if (dtype := dataset.variables[name].dtype).kind not in "iufc":
            raise ArgumentError(f"{keyword} names {name!r}, which holds {dtype}, not numbers")
    return bounds or {}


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


def _settings(error: float | None, relative: float | None, attributes: Any) -> dict[str, Any]:
    """The attributes hold packing only if the values are still packed."""
    if error is None and relative is None:
        return {}
    fills = [attributes[key] for key in _FILLS if attributes.get(key) is not None]
    given = Settings(error, [v for f in fills for v in np.ravel(f)], relative_error=relative)
    error, relative, exact = given.max_error, given.relative_error, given.exact
    if np.any(attributes.get("add_offset", 0)):  # a packed value's size is then not the real one
        relative = None
    # Under `_Unsigned`, −1 and 0 are the two ends of the range.
    if not (error or relative) or "_Unsigned" in attributes:
        return {}
    if "scale_factor" in attributes:
        # A little less, because unpacking rounds too.
        error = error and error * (0.999 / abs(np.asarray(attributes["scale_factor"]).item()))
        relative = relative and relative * 0.999
    return {"max_error": error, "relative_error": relative, "exact": exact, "cautious": False}
