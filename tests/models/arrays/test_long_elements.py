"""An element is never cut, so one that a reader could not hold is refused when writing."""

import numpy as np
import pytest

import mixcode
from mixcode.container.pipeline.limits import DEFAULT_MEMORY_LIMIT
from mixcode.models import ArrayModel
from mixcode.models.arrays.v1.code import ArrayCode
from mixcode.models.arrays.v1.structure import repeats
from mixcode.models.bytes.planning.levels import LEVELS


def test_a_short_string_in_a_wide_dtype_reads_with_default_limits():
    array = np.array(["hello"], "U5000000")
    assert mixcode.decompress_array(mixcode.compress_array(array)).tobytes() == array.tobytes()


@pytest.mark.parametrize("dtype", ["S200000", [("text", "S200000")]])
def test_the_writer_refuses_the_strings_that_the_reader_would(monkeypatch, dtype):
    limit = 8 << 20
    short, long = (np.array([b"ab" * n], "S200000").view(dtype) for n in (50_000, 60_000))
    too_long = mixcode.compress_array(long)
    monkeypatch.setattr(repeats, "DEFAULT_MEMORY_LIMIT", limit)
    monkeypatch.setattr(ArrayCode, "memory", staticmethod(lambda count: 0))
    assert mixcode.decompress_array(mixcode.compress_array(short), memory_limit=limit) == short
    with pytest.raises(mixcode.LimitError):
        mixcode.decompress_array(too_long, memory_limit=limit)
    with pytest.raises(mixcode.LimitError, match="string is too long"):
        mixcode.compress_array(long)


def test_no_string_in_a_block_of_a_file_is_too_long():
    longest = max(level.block_size for level in LEVELS.values())
    assert longest * (repeats._PER_BYTE + repeats._PER_LETTER) <= DEFAULT_MEMORY_LIMIT


def test_an_element_that_no_reader_would_hold_is_refused():
    with pytest.raises(mixcode.LimitError, match="an element may have"):
        ArrayModel().code(type("Writing", (), {"reading": False}), np.empty(1, "V600000000"))
