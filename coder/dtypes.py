"""Dtypes and .npy headers, for models of arrays; docs/parts.md describes them."""

from mixcode.container.format.dtypes import (
    field_axes,
    has_overlaps,
    pack_dtype,
    read_dtype,
    without_gaps,
)
from mixcode.container.format.npy import read_npy_header

__all__ = [
    "field_axes",
    "has_overlaps",
    "pack_dtype",
    "read_dtype",
    "read_npy_header",
    "without_gaps",
]
