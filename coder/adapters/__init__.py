"""Codecs for other libraries. Users import them as `mixcode.zarr` and so on."""
