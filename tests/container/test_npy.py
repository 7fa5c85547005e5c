"""Compressed .npy files as arrays, and the odd dtypes and headers that must not stop `compress`."""

import io
import struct
import warnings

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from toys import noise

import mixcode
from mixcode.container.format.array_spec import ArraySpec
from mixcode.container.format.npy import npy_header
from mixcode.models import FileModel
from mixcode.runtime.inputs.padding import zero_padding

GRID = np.arange(120.0).reshape(4, 5, 6)
BODY = bytes(range(40)) * 30


def saved(array):
    np.save(file := io.BytesIO(), array)
    return file.getvalue()


def saying(header, body=BODY):
    text = header.encode()
    return b"\x93NUMPY\3\0" + struct.pack("<I", len(text)) + text + body


def describing(descr, shape="(3,)", body=BODY):
    return saying(f"{{'descr': {descr}, 'fortran_order': False, 'shape': {shape}}}", body)


@pytest.mark.parametrize(
    "array",
    [GRID, GRID.T, GRID[:0], np.array(1.5), np.array(["é", "long" * 50]), np.zeros(3, []),
     np.zeros(9, np.dtype([("it's", "u1"), (("title", '"\\\n'), ">f4", 2)], align=True))],
)  # fmt: skip
def test_a_compressed_npy_file_is_an_array(toys, array):
    blob = mixcode.compress(saved(array), model="toy:block_size=37")
    result = mixcode.decompress_array(blob)
    assert result.dtype == array.dtype and np.array_equal(result, array)
    assert result.flags.f_contiguous == array.flags.f_contiguous and result.flags.writeable
    out = np.empty(array.shape, array.dtype)
    assert mixcode.decompress_array(blob, out=out) is out and np.array_equal(out, array)


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (saved(np.array([{}])), "pickle"),
        (saved(np.zeros(1, "u1,O")), "pickle"),
        (saved(GRID)[:-1], "959 follow"),
        (saved(GRID) * 2, "calls for 960"),
        (saved(GRID)[:100], "malformed"),
        (describing("'<f8'", f"({2**50},)"), "calls for"),
        (describing("'<f8'", "(-1, -150)"), "malformed"),
        (describing("__import__('os')"), "malformed"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_npy_file_that_is_not_one_plain_array_is_refused(toys, data, words):
    with pytest.raises(mixcode.MixcodeError, match=words):
        mixcode.decompress_array(mixcode.compress(data, model="toy"))


@pytest.mark.parametrize("names", [["€"], [f"field {n}" for n in range(4000)]], ids=len)
def test_a_header_beyond_the_first_version_is_one_that_numpy_reads(names):
    dtype = np.dtype([(name, "u1") for name in names])
    header = npy_header(ArraySpec(dtype, (2,), "C", False))
    array = np.load(io.BytesIO(header + bytes(2 * len(names))), max_header_size=1 << 20)
    assert array.dtype == dtype and len(header) % 64 == 0


def find_array(data):
    return next(iter(FileModel().survey()(data, False)[1]._plan.nodes), None)


def test_headers_are_read_without_warnings_and_without_touching_their_filters(monkeypatch):
    odd = ["'a4'", "[('x', 'a4')]", "('f4', 'a4')", "'O4'", "'(3)f4,'", r"[('\d', 'f4')]", "1if"]
    find_array(describing("'<f4'"))  # compiles
    with warnings.catch_warnings(record=True, action="always") as caught:
        monkeypatch.setattr(warnings, "catch_warnings", None)
        old = find_array(describing("[(u'a', '<f4')]", "(30L, 4L)"))
        others = {find_array(describing(descr)) for descr in odd}
        monkeypatch.undo()
    assert (old.shape, others, caught) == ((30, 4), {None}, [])


PLAIN = ["?", "u1", ">i2", "f2", "f4", "g", "c8", "M8[s]", "m8", "S1", "S5", ">U2", "V1", "V3"]
NAMES = ["a", "", "f0", "f1", "é€", "<padding at 0>", "<padding at 1>", "<padding at 1>'"]
SHAPES = st.sampled_from([(1,), (3,), (2, 2), (0,), (1,) * 20, (1,) * 30 + (2,), (1,) * 62])


@st.composite
def structures(draw, members):
    names = draw(st.lists(st.sampled_from(NAMES), max_size=3, unique=True))
    formats, offsets, end = [draw(members) for _ in names], [], 0
    for member in formats:
        offsets.append(end + draw(st.integers(0, 1)))
        end = offsets[-1] + member.itemsize
    size = end + draw(st.sampled_from([0, 1, 3]))
    return np.dtype({"names": names, "formats": formats, "offsets": offsets, "itemsize": size})


def subarrays(members):
    return st.tuples(members.filter(lambda dtype: dtype.itemsize), SHAPES).map(np.dtype)


MEMBERS = st.recursive(
    st.sampled_from([*PLAIN, "S0", "U0", "V0"]).map(np.dtype),
    lambda members: structures(members) | subarrays(members),
    max_leaves=4,
)
TRIANGLE = np.dtype([("triangle", np.dtype(("f4", 3)), 3)])
PADDING = np.dtype({"names": ["<padding at 1>"], "formats": ["u1"], "itemsize": 2})


@given(structures(MEMBERS), st.sampled_from([(70,), (2, 150), (2,) * 7, (1,) * 40 + (90,)]))
@example(TRIANGLE, (70,))
@example(PADDING, (300,))
@example(np.dtype([("deep", "f4", (1,) * 60)]), (2,) * 7)
@example(np.dtype([("deep", "c8", (1,) * 56)]), (2,) * 7)
def test_any_dtype_comes_back_or_is_refused_by_name(dtype, shape):
    size = dtype.itemsize * int(np.prod(shape))
    body = (BODY * (size // len(BODY) + 1))[:size]
    data = describing(dtype.descr, shape, body)
    assert mixcode.decompress(mixcode.compress(data, model=FileModel(1))) == data
    try:
        blob = mixcode.compress_array(np.ndarray(shape, dtype, body))
    except mixcode.LimitError as error:
        assert "axes together" in str(error) and "1, " * 19 in str(dtype)
    else:
        result = mixcode.decompress_array(blob)
        assert (result.dtype, result.shape) == (dtype, shape)
        kept, raw = zero_padding(np.ndarray(shape, dtype, body)), f"V{dtype.itemsize}"
        assert not size or result.view(raw).tobytes() == kept.view(raw).tobytes()


def test_nested_subarrays_are_coded_as_the_numbers_that_they_are():
    corners = np.random.default_rng(0).normal(size=(500, 3, 3)).cumsum(0).astype("f4")
    nested, flat = (np.frombuffer(corners, d) for d in (TRIANGLE, [("triangle", "f4", (3, 3))]))
    assert len(mixcode.compress_array(nested)) < len(mixcode.compress_array(flat)) + 9
    assert len(mixcode.compress(saved(nested))) < len(mixcode.compress(saved(flat))) + 19


WORDS = [*"()[]{},:'\"\\-0123L", "True", "None", "'<f8'", "'|V0'", "'T'", "'S'", "9" * 30, "()"]


@given(st.integers(0, 70), st.integers(0, 6), st.lists(st.sampled_from(WORDS), max_size=3))
def test_no_npy_header_stops_compress(place, length, words):
    header = "{'descr': [('a', '<f4', (2,))], 'fortran_order': True, 'shape': (30, 5)}"
    data = saying(header[:place] + "".join(words) + header[place + length :])
    assert mixcode.decompress(mixcode.compress(data, model=FileModel(1))) == data


@given(
    st.sampled_from([1, 3, 0xFFFE, 0]),
    st.sampled_from([1, 2, 7, 300, 8191, 0]),
    st.sampled_from([1, 2, 3, 4, 8, 0]),
    st.sampled_from([40, 16, 3, 2**32 - 1]),
    st.sampled_from([0, 1, 257, 1200, 10**6, 2**32 - 1]),
)
def test_no_wav_header_stops_compress(kind, channels, width, format_size, size):
    fields = struct.pack("<HH8xH10xH14x", kind, channels, channels * width, 1)[:format_size]
    chunks = b"fmt %s%sdata%s" % (struct.pack("<I", format_size), fields, struct.pack("<I", size))
    data = b"RIFF\0\0\0\0WAVE" + chunks + noise(601) + BODY
    assert mixcode.decompress(mixcode.compress(data, model=FileModel(1))) == data
