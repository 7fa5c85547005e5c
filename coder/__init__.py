"""Arithmetic coding with probability models as plug-ins."""

from mixcode import fenv  # noqa: F401 (first, because it guards the other imports)
from mixcode.exports import export_lazily

export_lazily(__name__, ("exact", "grid", "lanes", "models"), ("numcodecs", "xarray", "zarr"))
