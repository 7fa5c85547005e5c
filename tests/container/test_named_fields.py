"""Structures of many fields whose names do not count up."""

import io
import lzma

import numpy as np
import pytest
from samples import named_fields

from mixcode.container.format.dtypes import pack_dtype, read_dtype
from mixcode.errors import MixcodeError

FIELDS = named_fields(300).dtype.descr


def test_names_cost_less_than_under_xz():
    dtype = named_fields(9000).dtype
    assert len(pack_dtype(dtype)) < len(lzma.compress(repr(dtype.descr).encode()))


@pytest.mark.parametrize(
    "dtype",
    [
        np.dtype([*FIELDS, ("é\ud800", ">f8", (2, 3)), ("inner", [("a", "u1")])], align=True),
        np.dtype([*FIELDS, ("a\0b", "u1")]),
        np.dtype([*FIELDS, (("title", "name"), "u1")]),
        np.dtype(FIELDS)[[name for name, _ in FIELDS[::-2]]],
        np.dtype({"names": ["", "f0", *dict(FIELDS)], "formats": ["u1"] * 302}),
    ],
    ids=["aligned", "zero", "title", "gaps", "nameless"],
)
def test_every_structure_comes_back(dtype):
    found = read_dtype(io.BytesIO(pack_dtype(dtype)))
    assert (found, found.isalignedstruct) == (dtype, dtype.isalignedstruct)


def test_damage_behind_a_good_checksum_is_an_error_that_a_header_names():
    packed, refused = pack_dtype(np.dtype(FIELDS)), 0
    for place in range(3, len(packed)):
        try:
            read_dtype(
                io.BytesIO(packed[:place] + bytes([packed[place] ^ 16]) + packed[place + 1 :])
            )
        except (MixcodeError, ValueError):
            refused += 1
    assert refused > len(packed) / 2
