"""Bytes that belong to no field are written as zeros, whichever way an array comes in."""

import io

import numcodecs
import numpy as np
import pytest

import mixcode
from mixcode.models import ArrayModel

PEOPLE = np.zeros(600, [("ssn", "S11"), ("age", "<i2"), ("pin", "S4")])
PEOPLE["ssn"], PEOPLE["age"], PEOPLE["pin"] = "078-05-1120", np.arange(600) % 90, "1234"
AGES = PEOPLE[["age"]]
BLANKED = np.zeros(600, PEOPLE.dtype)
BLANKED["age"] = PEOPLE["age"]


def raw(array):
    return np.asarray(array).view(f"V{array.itemsize}").tobytes()


def again(array, **options):
    return mixcode.decompress_array(mixcode.compress_array(array, **options))


@pytest.mark.parametrize("options", [{}, {"level": 0}, {"max_error": 0.1}])
@pytest.mark.parametrize(
    "shaped",
    [
        lambda array: array,
        lambda array: array[::-3],
        lambda array: array[5, ...],
        lambda array: array.reshape(20, 30).T,
        lambda array: array.view([("family", [("members", array.dtype, (2, 3))])]),
    ],
)
def test_dropped_fields_come_back_as_zeros_in_the_same_layout(shaped, options):
    back = again(shaped(AGES), **options)
    assert back.dtype == shaped(AGES).dtype and raw(back) == raw(shaped(BLANKED))
    assert set(PEOPLE["ssn"]) == {b"078-05-1120"}


def test_dropped_fields_are_not_in_bytes_chunks_or_bare_bits():
    assert mixcode.decompress(mixcode.compress(AGES)) == raw(BLANKED)
    assert mixcode.decompress(mixcode.compress(AGES[5])) == raw(BLANKED[5:6])
    with mixcode.open(file := io.BytesIO(), "wb") as stream:
        assert stream.write(AGES) == AGES.nbytes
    assert mixcode.decompress(file.getvalue()) == raw(BLANKED)
    codec = numcodecs.get_codec({"id": "mixcode"})
    assert raw(codec.decode(codec.encode(AGES))) == raw(BLANKED)
    bits = mixcode.encode(AGES, ArrayModel())
    assert raw(mixcode.decode(bits, ArrayModel(), len(AGES), AGES.dtype)) == raw(BLANKED)


@pytest.mark.parametrize("options", [{}, {"max_error": 0.1}])
def test_a_masked_array_and_its_fill_value_hold_no_dropped_field(options):
    def blob(people):
        masked = np.ma.array(people, fill_value=people[3])
        masked.mask["age"][::7] = True
        return mixcode.compress_array(masked[["age"]], **options)

    assert blob(PEOPLE) == blob(BLANKED)


@pytest.mark.skipif(np.finfo("g").nmant != 63, reason="this CPU's long double has no padding")
@pytest.mark.parametrize("dtype", ["g", ">g", "G", ">G", [("x", ">g", 2)]])
def test_a_long_double_keeps_its_value_and_no_more(dtype):
    size = np.dtype("g").itemsize
    clean = (np.arange(600, dtype="g") / 7).view("u1").reshape(600, size)
    clean[:, 10:] = 0
    dirty = clean.copy()
    dirty[:, 10:] = 0xAB
    if ">" in str(dtype):
        clean, dirty = clean[:, ::-1].copy(), dirty[:, ::-1].copy()
    array = dirty.ravel().view(dtype)
    assert raw(again(array)) == mixcode.decompress(mixcode.compress(array)) == clean.tobytes()
    assert b"\xab" * 2 not in mixcode.compress_array(np.ma.array(array[:0], fill_value=array[1]))


def test_a_field_within_a_long_doubles_padding_is_kept():
    size = np.dtype("g").itemsize
    array = np.zeros(600, {"names": ["x", "tag"], "formats": ["g", "u2"], "offsets": [0, size - 2]})
    array["tag"] = np.arange(600)
    assert raw(again(array)) == raw(array)


@pytest.mark.parametrize("level", [0, 6])
@pytest.mark.parametrize("array", [AGES, np.frombuffer(raw(PEOPLE)[:8000], "g")])
def test_a_npy_file_keeps_every_byte(array, level):
    np.save(file := io.BytesIO(), array)
    assert b"078-05-1120" in file.getvalue()
    assert mixcode.decompress(mixcode.compress(file.getvalue(), level)) == file.getvalue()


@pytest.mark.parametrize("rows", [None, np.s_[::-1]])
def test_reading_into_some_fields_leaves_the_others(rows):
    people = PEOPLE.copy()
    people["age"] = -1
    mixcode.decompress_array(mixcode.compress_array(AGES), rows=rows, out=people[["age"]])
    assert raw(people) == raw(PEOPLE[rows or ...])
