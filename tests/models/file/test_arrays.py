import io
import struct
import wave

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mixcode
from mixcode.models import ByteModel, FileModel
from mixcode.models.file.planning.arrays import SHORTEST, ProposedArray

SHEET = np.random.default_rng(0).normal(size=(12, 30, 40)).cumsum(1).cumsum(2).astype(np.float32)
TEXT = b"".join(b"line %d of %d says %s\n" % (n, n * n % 97, b"no" * (n % 5)) for n in range(900))


def npy(array, version=None):
    file = io.BytesIO()
    np.lib.format.write_array(file, array, version)
    return file.getvalue()


def npy_saying(header, body):
    return b"\x93NUMPY\1\0" + struct.pack("<H", len(header)) + header.encode() + body


def sound(width):
    """Two related channels: a tone, and noise of 4 steps of 8 or 16 bits."""
    tone = np.sin(np.arange(6000) / 7)[:, None] * [1, 0.5] * 2 ** min(8 * width - 2, 12)
    return np.rint(
        (tone + np.random.default_rng(0).normal(size=tone.shape) * 4) * 256 ** max(width - 2, 0)
    ).astype("<i4")


def wav(width):
    samples, file = sound(width) + 128 * (width == 1), io.BytesIO()
    with wave.open(file, "wb") as writer:
        writer.setparams((2, width, 8000, 0, "NONE", ""))
        writer.writeframes(samples.astype("<i4")[..., None].view("u1")[..., :width].tobytes())
    return file.getvalue()


def size(data, model=None):
    blob = mixcode.compress(data, model=model)
    assert mixcode.decompress(blob) == data
    return len(blob)


@pytest.mark.parametrize(
    "array", [SHEET, SHEET.T, SHEET.astype(">f8"), SHEET.view([("a", "f4"), ("é€", "f4")])]
)
def test_a_npy_file_is_as_small_as_its_array_and_header(array):
    assert size(npy(array, (3, 0))) < len(mixcode.compress_array(array)) + 170


@pytest.mark.parametrize("width", [1, 2, 3, 4])
def test_a_wav_file_costs_little_more_than_its_noise(width):
    bits = 8 * size(wav(width)) / sound(width).size
    assert bits < np.log2(4 * np.sqrt(2 * np.pi * np.e)) + 8 * max(width - 2, 0) + 0.5


def test_a_wav_file_from_a_pipe_or_with_other_chunks_is_recognised():
    data = wav(2)
    piped = data[:40] + b"\xff" * 4 + data[44:]
    tagged = data[:36] + b"LIST\3\0\0\0abc\0" + data[36:] + b"id3 \2\0\0\0hi"
    assert max(size(piped), size(tagged)) < size(data) + 50


def test_blocks_may_end_anywhere_in_an_array():
    model = FileModel()
    model.block_size = 20_001
    assert size(npy(SHEET), model) < 1.1 * size(npy(SHEET))


@pytest.mark.parametrize(
    "data",
    [
        npy(SHEET)[:20_001],
        npy(SHEET[:2]) + TEXT,
        npy(np.frombuffer(TEXT, np.uint8)),
        npy(SHEET)[:128] + TEXT,
        npy(SHEET)[:50],
        wav(2)[:44] + TEXT,
        wav(2)[:22] + b"\0\0" + wav(2)[24:3000],
        wav(2)[:30],
        *(
            npy_saying(f"{{'descr': {descr}, 'fortran_order': False, 'shape': {shape}}}", TEXT)
            for descr, shape in [
                ("'|O'", "(9,)"),
                ("'|V0'", "(9,)"),
                ("'nonsense'", "(9,)"),
                ("'(3,)f4'", "(900L,)"),
                ("'<f8'", "(-5, -900)"),
                ("'<f8'", f"({2**70}, {2**70})"),
                ("'<f8'", "()"),
                ("'<f8'", "((("),
            ]
        ),
    ],
    ids=lambda data: str(len(data)),
)
def test_a_header_that_lies_loses_neither_bytes_nor_size(data):
    assert size(data) <= size(data, ByteModel()) + 4


@given(
    st.lists(st.integers(1, 30), min_size=1, max_size=4),
    st.integers(0, 9999),
    st.integers(0, 10**5),
)
def test_the_arrays_in_a_range_are_aligned_and_cover_nearly_all_of_it(shape, start, length):
    whole = ProposedArray(10, np.dtype("f4"), tuple(shape))
    end, covered = start, 0
    for array in whole.clipped(start, start + length):
        assert end <= array.start < array.stop <= min(start + length, whole.stop)
        assert (array.start - whole.start) % (array.size // array.shape[0]) == 0
        end, covered = array.stop, covered + array.size
    assert covered > min(start + length, whole.stop) - max(start, 10) - 2 * SHORTEST


def test_a_damaged_directory_ends_in_bytes_or_a_named_error():
    data = np.frombuffer(npy(SHEET[0]), np.uint8)
    bits, refused = mixcode.encode(data, FileModel()), 0
    for place in range(110):
        damaged = bits.copy()
        damaged.invert(place)
        try:
            mixcode.decode(damaged, FileModel(), len(data))
        except (mixcode.FormatError, mixcode.LimitError):
            refused += 1
    assert refused > 50
