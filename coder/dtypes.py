"""Dtypes and .npy headers, for models of arrays; docs/parts.md describes them."""

from mixcode.container.format.dtypes import field_axes as field_axes
from mixcode.container.format.dtypes import has_overlaps as has_overlaps
from mixcode.container.format.dtypes import pack_dtype as pack_dtype
from mixcode.container.format.dtypes import read_dtype as read_dtype
from mixcode.container.format.dtypes import without_gaps as without_gaps
from mixcode.container.format.npy import read_npy_header as read_npy_header
