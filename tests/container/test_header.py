import io
import re
import struct
import zlib
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from toys import forge, join

import mixcode
from mixcode.container.format import wire
from mixcode.container.format.array_spec import ArraySpec
from mixcode.container.format.header import Header, read_header, seal
from mixcode.container.format.records import Record, pack_record, read_record
from mixcode.errors import DamagedError, LimitError, MissingModelError, VersionError

values = st.recursive(
    st.none()
    | st.booleans()
    | st.integers(-(2**127), 2**127)
    | st.floats()
    | st.sampled_from([0.1, -0.0, 1e-9, 123.456])
    | st.text()
    | st.binary(),
    lambda inner: st.lists(inner) | st.lists(inner).map(tuple),
    max_leaves=8,
)


def through(value):
    packed = pack_record(Record("x", 3, {"value": value}))
    return read_record(io.BytesIO(packed)).settings["value"]


@given(values)
def test_settings_come_back_with_their_types(value):
    assert repr(through(value)) == repr(value)


def test_numpy_settings_keep_their_dtype():
    assert repr(through(np.float32(0.1))) == repr(np.float32(0.1))
    array = np.arange(6, dtype=">i2").reshape(2, 3).T
    assert repr(through(array)) == repr(array)


def test_a_stored_block_is_laid_out_as_documented():
    fields = b"\x01" + struct.pack("<I", zlib.crc32(b"hi")) + b"\x02"
    head = b"\x89MIX\x01\x06" + fields
    blob = head + struct.pack("<I", zlib.crc32(head)) + b"hi"
    assert mixcode.decompress(blob) == b"hi"
    assert join([(read_header(io.BytesIO(blob)), b"hi")]) == blob


def test_the_word_list_is_the_documented_one():
    page = (Path(__file__).parents[2] / "docs/spec/container.md").read_text(encoding="utf-8")
    assert ("", *re.search(r"```text\n(.*?)```", page, re.S)[1].split()) == wire.WORDS


def coded(record):
    """The fields of a last, coded block of one byte."""
    return b"\x03" + bytes(4) + b"\x01\x00" + record


def member(number):
    return b"\x0a" + pack_record(Record(str(number)))


def array(dtype):
    return b"\x21" + bytes(4) + dtype + b"\x00"


SETTING = b"\x02\x02\x00"  # the model "file" with one setting


@pytest.mark.parametrize(
    ("blob", "error"),
    [
        (seal(b"anything", version=2), VersionError),
        (seal(wire.pack_number(1 << 40) + bytes(5)), VersionError),
        (seal(coded(wire.pack_number(2 * 999) + b"\x00")), VersionError),
        (seal(coded(SETTING + b"\x63")), VersionError),
        (seal(b"\x01" + bytes(5) + b"more"), DamagedError),
        (seal(b"\x01\x00"), DamagedError),
        (seal(b"\x00" + bytes(5)), DamagedError),  # empty, yet not the last
        (seal(b"\x01" + bytes(4) + b"\x80\x00"), DamagedError),
        (seal(b"\x01" + bytes(4) + wire.pack_number(1 << 60)), LimitError),
        (seal(coded(SETTING + b"\x08\x01" * 5000)), LimitError),
        (seal(coded(SETTING + b"\x08" + wire.pack_number(1 << 60) + bytes(200_000))), LimitError),
        (seal(coded((SETTING + b"\x0a") * 6 + b"\x02\x00")), LimitError),
        (seal(coded(SETTING + b"\x08\x64" + b"".join(map(member, range(100))))), LimitError),
        (seal(coded(b"\x03\xff\x00")), DamagedError),
        (seal(coded(wire.pack_word("os:system") + b"\x00")), MissingModelError),
        (seal(array(wire.pack_word("|O8"))), VersionError),
        (seal(array(wire.pack_word("<i3"))), DamagedError),
        (seal(array((wire.pack_word("(") + b"\x00") * 5000)), DamagedError),
    ],
    ids=lambda value: getattr(value, "__name__", ""),
)
def test_a_bad_header_with_a_good_checksum_is_refused_by_name(blob, error):
    with pytest.raises(error):
        mixcode.decompress(blob)


@pytest.mark.parametrize(
    ("fields", "error", "words"),
    [
        ({"size": 1 << 31}, LimitError, "memory_limit"),
        ({"memory": 5000}, LimitError, "5,001 MiB"),
        ({"payload_size": 1 << 33}, LimitError, "-M"),
        ({"record": Record("toy", 2)}, VersionError, "version 2"),
        ({"record": Record("toy", 1, {"colour": 1})}, VersionError, "colour"),
        ({"record": Record("kt", 1, {"colour": 1})}, VersionError, "colour"),
        ({"record": Record("gone")}, MissingModelError, "'gone' is installed"),
        ({"record": Record("broken")}, MissingModelError, "cannot be loaded"),
        ({"record": Record("toy", 1, {"key": "text"})}, VersionError, "does not decode"),
    ],
)
def test_a_header_that_asks_for_the_impossible(toys, fields, error, words):
    with pytest.raises(error, match=words):
        mixcode.decompress(forge(mixcode.compress(b"data", model="toy"), **fields))


def test_an_array_is_not_allocated_on_one_header_s_word():
    layout = ArraySpec(np.dtype("u1"), (1 << 62,), "C", False)
    with pytest.raises(EOFError):
        mixcode.decompress_array(join([(Header(1, 1, layout=layout), b"x")]))
