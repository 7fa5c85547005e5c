"""The codec for Zarr 3."""

from mixcode.adapters.zarr import Mixcode

__all__ = ["Mixcode"]
