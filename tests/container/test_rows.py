import io
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes
from toys import noise, split

import mixcode
from mixcode.container.format.header import MAGIC
from mixcode.container.format.magic import holds_magic
from mixcode.container.pipeline import reader
from mixcode.errors import (
    ArgumentError,
    ArgumentTypeError,
    DamagedError,
    LimitError,
    TruncatedError,
)

FIELD = np.arange(600, dtype="<i4").reshape(30, 20)


class Bytewise:
    """Takes bytes, in blocks of a chosen size."""

    dtype = np.uint8

    def __init__(self, block_size):
        self.block_size = block_size

    def code(self, channel, symbols):
        symbols[:] = [channel.low_bits(byte, 8) for byte in symbols.tolist()]


class Pipe:
    def __init__(self, data):
        self.file = io.BytesIO(data)

    def read(self, size):
        return self.file.read(min(size, 1000))


def as_array(array, block_size):
    with mock.patch.object(mixcode.models.ArrayModel, "block_size", block_size):
        return mixcode.compress_array(array)


def as_npy(array, block_size):
    """In blocks that cut the header and the elements anywhere."""
    np.save(file := io.BytesIO(), array)
    return mixcode.compress(file.getvalue(), model=Bytewise(block_size))


def read(source, **options):
    return mixcode.decompress_array(source, Bytewise(1), **options)


@pytest.fixture
def decoded(monkeypatch):
    """The offsets of the blocks that were decoded."""
    offsets, decode = [], reader.decode_block
    spy = lambda header, *rest: offsets.append(header.offset) or decode(header, *rest)  # noqa: E731
    monkeypatch.setattr(reader, "decode_block", spy)
    return offsets


@settings(max_examples=200, deadline=None, derandomize=True)
@given(st.data(), array_shapes(max_dims=4, min_side=0, max_side=4), st.integers(5, 90))
def test_any_slice_is_what_numpy_gives(data, shape, block_size):
    def pick(*choices):
        return data.draw(st.sampled_from(choices))

    dtype = np.dtype(pick("u1", ">i2", "M8[s]", "u1,<i2"))
    array = np.frombuffer(noise(np.prod(shape) * dtype.itemsize), dtype).reshape(shape)
    array = pick(np.asarray, np.asfortranarray)(array)
    rows = data.draw(st.none() | st.slices(shape[0]))
    expected = array[rows or ...]
    source = pick(bytes, bytearray, io.BytesIO, Pipe)(pick(as_array, as_npy)(array, block_size))
    out = pick(None, np.empty((*expected.shape, 2), dtype)[..., 0])
    back = read(source, rows=rows, out=out, threads=pick(1, 2))
    assert (back.shape, back.dtype, back.tobytes()) == (expected.shape, dtype, expected.tobytes())
    assert back is out or back.flags["F" if np.isfortran(array) else "C"]


def test_rows_of_a_fortran_array_that_was_coded_in_c_order():
    blob = mixcode.compress_array(np.asfortranarray(FIELD), "uniform:size=600")
    back = mixcode.decompress_array(blob, rows=slice(20, 3, -4))
    assert np.isfortran(back) and np.array_equal(back, FIELD[20:3:-4])


@pytest.mark.parametrize(
    ("rows", "offsets"),
    [(np.s_[4:7], [0, 400]), (np.s_[-1:], [2000]), (np.s_[::-15], [800, 2000]), (np.s_[9:9], [])],
)
def test_only_the_blocks_of_the_rows_are_decoded(rows, offsets, decoded):
    assert np.array_equal(read(as_array(FIELD, 400), rows=rows), FIELD[rows])
    assert sorted(decoded) == offsets


def test_a_npy_file_needs_its_first_block_too(decoded):
    assert np.array_equal(read(as_npy(FIELD, 400), rows=np.s_[20:22]), FIELD[20:22])
    assert decoded == [0, 1600]


def test_long_columns_are_not_decoded_whole(decoded):
    array = np.asfortranarray(FIELD.reshape(300, 2))
    assert np.array_equal(read(as_array(array, 400), rows=np.s_[:5]), array[:5])
    assert sorted(decoded) == [0, 1200]


def test_a_path_is_read_in_memory_that_follows_the_rows(tmp_path, monkeypatch):
    monkeypatch.setattr(mixcode.models.ArrayModel, "block_size", 50_000)
    array = np.frombuffer(noise(2_000_000), np.uint8).reshape(2000, -1)
    (path := tmp_path / "a.mix").write_bytes(mixcode.compress_array(array))
    assert np.array_equal(mixcode.decompress_array(str(path)), array)
    tracemalloc.start()
    back = mixcode.decompress_array(path, rows=np.s_[::100], threads=1, max_output=20_000)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert np.array_equal(back, array[::100]) and peak < 400_000
    with pytest.raises(LimitError):
        mixcode.decompress_array(path, rows=np.s_[::100], max_output=19_999)


def test_a_file_is_read_from_where_it_stands_to_its_end():
    file = io.BytesIO(b"abc" + as_array(FIELD, 400))
    file.seek(3)
    with ThreadPoolExecutor(2) as executor:
        assert np.array_equal(read(file, executor=executor), FIELD)
    assert not file.read()


@pytest.mark.parametrize("source", [bytes, io.BytesIO, Pipe])
@pytest.mark.parametrize("write", [as_array, as_npy])
def test_a_cut_or_joined_file_is_refused_whatever_the_rows(source, write):
    blob = write(FIELD, 400)
    with pytest.raises(TruncatedError):
        read(source(blob[:-1]), rows=np.s_[:1])
    with pytest.raises(ArgumentError, match=r"joined|follow it"):
        read(source(blob + blob), rows=np.s_[:1])


def test_out_gets_no_byte_of_a_damaged_block():
    blob = bytearray(mixcode.compress_array(FIELD, "uniform:size=600"))
    assert len(split(bytes(blob))) == 1
    blob[-50] ^= 1
    with pytest.raises(DamagedError):
        mixcode.decompress_array(blob, out=(out := np.full_like(FIELD, 7)))
    assert (out == 7).all()


def test_bad_rows_are_refused():
    blob = as_array(FIELD, 400)
    for rows in 3, [1, 2], slice(0.5):
        with pytest.raises(ArgumentTypeError, match="rows"):
            read(blob, rows=rows)
    with pytest.raises(ArgumentError, match="zero"):
        read(blob, rows=np.s_[::0])
    with pytest.raises(ArgumentError, match="no axes"):
        read(as_array(np.array(1), 400), rows=np.s_[:])


@pytest.mark.parametrize("size", [4, 20_000, 20_001])
def test_the_magic_is_found_at_odd_and_even_places(size):
    for place in {*range(size - 3)[:9], *range(size - 3)[-9:]}:
        before, after = bytes(place), bytes(size - 4 - place)
        assert holds_magic(before + MAGIC + after)
        assert not holds_magic(before + MAGIC[:3] + b"\0" + after)
