"""The `encoding` for xarray's `to_zarr`."""

from mixcode.adapters.xarray import encoding

__all__ = ["encoding"]
