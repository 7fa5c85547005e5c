"""The codec for numcodecs and Zarr format 2."""

from mixcode.adapters.numcodecs import Mixcode

__all__ = ["Mixcode"]
