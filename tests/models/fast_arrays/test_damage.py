"""Streams that no writer makes. Under NUMBA_BOUNDSCHECK=1 these also check every index."""

import numpy as np
import pytest
from samples import FAST

import mixcode
from mixcode.entropy.rans.workspace import held_at
from mixcode.models import FastArrayModel
from mixcode.models.fast_arrays.model import FastArrayModelV1
from mixcode.models.fast_arrays.v1 import stages, walk
from mixcode.models.fast_arrays.v1.syntax import code_fields

NUMBERS = [0, 1, 2, 3, -1, 31, 32, 33, 64, 1000, 2**31 - 1, -(2**31), 2**62, -(2**63)]


def read(bits, array):
    """Whether the bits were refused. Anything but a named error fails the test."""
    try:
        decoder = mixcode.Decoder(bits.tobytes() + bytes(999), memory_limit=1 << 27)
        decoder.read(FastArrayModel(), array.shape, array.dtype)
    except (mixcode.FormatError, mixcode.LimitError):
        return True
    return False


@mixcode.kernel
def fields_of(stage):
    return held_at(held_at(stage, np.int64)[walk.FIELDS], np.int64)


@mixcode.kernel
def contents_of(channel, coder, stage):
    walk.code_contents(channel, coder, held_at(stage, np.int64))


@pytest.mark.parametrize("name", FAST)
def test_any_value_in_any_field_is_read_safely(name, monkeypatch):
    sample, rng, calls = FAST[name], np.random.default_rng(0), []
    array = sample.make(min(sample.golden_count, 4000))
    model = FastArrayModel() if name == "fast-lags" else FastArrayModelV1()  # which uses the engine

    def lying(channel, coder, stage, label):
        calls.append(stage)
        told = fields_of(stage)
        if len(calls) == target:
            place = rng.integers(len(told))
            told[place] = rng.choice([*NUMBERS, told[place] ^ 1, told[place] // 2])
        code_fields(channel, told)
        contents_of(channel, coder, stage)

    refused, count = 0, 1
    for _ in range(120):
        target = rng.integers(count) + 1
        with monkeypatch.context() as patch:
            patch.setattr(walk, "send", lying)
            bits = mixcode.encode(array, model)
        count, calls[:] = len(calls), []
        refused += read(bits, array)
    assert refused


class Spelt:
    """Writes lists of fields, as if they were stages."""

    dtype = None

    def __init__(self, lists):
        self.lists = lists

    def code(self, channel, symbols):
        for fields in self.lists:
            code_fields(channel, np.array(fields, np.int64))


def test_stages_cannot_nest_or_multiply_without_end():
    array, constant = np.zeros(5000, np.int32), [stages.CONSTANT, 0]

    def patched(depth):
        return [[stages.PATCHED, array.size], *patched(depth - 1) * 3] if depth else [constant]

    for lists in [[stages.SUMMED, 0]] * 99, patched(5):
        with pytest.raises(mixcode.DamagedError, match="too many stages"):
            mixcode.decode(mixcode.encode(array, Spelt(lists)), FastArrayModel(), 5000, np.int32)


@pytest.mark.parametrize(("dtype", "above"), [("i4", []), ("f2", []), ("f4", [[stages.SUMMED, 0]])])
def test_only_a_whole_column_of_floats_may_be_smooth(dtype, above):
    bits = mixcode.encode(np.zeros(5000, dtype), Spelt([*above, [stages.SMOOTH]]))
    with pytest.raises(mixcode.DamagedError, match="out of range"):
        mixcode.decode(bits, FastArrayModel(), 5000, dtype)
