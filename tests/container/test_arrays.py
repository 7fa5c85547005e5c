import tracemalloc

import numpy as np
import pytest
from bitarray import bitarray
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from toys import noise

import mixcode
from mixcode.errors import ArgumentError, ArgumentTypeError, LimitError
from mixcode.models import Coin, Gaussian
from mixcode.runtime.inputs.padding import zero_padding

PADDED = np.dtype([("a", "u1"), ("b", ">f8"), ("c", [("d", "i2"), ("e", "?")], 2)], align=True)
DTYPES = [
    *[
        "?",
        "i1",
        ">i2",
        "u8",
        "f2",
        ">f4",
        "g",
        "c8",
        ">c16",
        "M8[ns]",
        ">m8[25s]",
        "M8",
        "S3",
        ">U2",
        "V5",
    ],
    PADDED,
    {"names": ["b", "a"], "formats": ["i2", "i4"], "offsets": [9, 1], "itemsize": 13},
    {"names": ["x", "y"], "formats": ["u2", "u4"], "offsets": [0, 1], "titles": ["é", None]},
]


def filled(dtype, shape):
    dtype = np.dtype(dtype)
    return np.ndarray(shape, dtype, noise(dtype.itemsize * int(np.prod(shape))))


def raw(array):
    return array.view(f"V{array.itemsize}").tobytes() if array.itemsize else b""


def check(array, model="slabs"):
    result = mixcode.decompress_array(mixcode.compress_array(array, model))
    assert (result.dtype, result.shape) == (array.dtype, array.shape)
    assert raw(result) == raw(zero_padding(array))
    assert result.flags.writeable
    return result


@pytest.mark.parametrize("dtype", DTYPES, ids=lambda dtype: str(dtype)[:20])
def test_every_value_of_every_dtype_comes_back(toys, dtype):
    array = filled(dtype, (5, 7))
    assert check(array).dtype.isalignedstruct == array.dtype.isalignedstruct
    assert check(array.T).flags.f_contiguous
    check(array[::-2, 1::3])


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(arrays.array_shapes(min_dims=0, max_dims=4, min_side=0, max_side=6), st.integers(1, 200))
def test_any_shape_is_cut_into_slabs_within_the_block_size(toys, shape, block_size):
    toys.decoded.clear()
    check(filled("i2", shape), toys.Slabs(block_size))
    for slab in toys.decoded:
        assert 2 * np.prod(slab) <= max(block_size, 2)
        assert slab[1:] == shape[len(shape) - len(slab) + 1 :]


@pytest.mark.parametrize("dtype", [">i2", "f4", PADDED])
def test_an_array_of_no_dimensions(toys, dtype):
    check(filled(dtype, ()))


def test_a_fortran_array_of_many_axes(toys):
    array = np.asfortranarray(filled("u1", (2, 3) + (1,) * 60))
    out = np.zeros_like(array)
    assert np.array_equal(
        mixcode.decompress_array(mixcode.compress_array(array.copy("C"), "slabs"), out=out), array
    )


def test_elements_of_no_bytes(toys):
    check(np.zeros((2, 3), []))


def test_a_model_of_arrays_gets_fortran_order_transposed(toys):
    check(np.asfortranarray(filled("u1", (2, 5))))
    assert toys.decoded == [(5, 2)]


def test_a_model_with_a_parameter_per_symbol_gets_c_order_in_one_block():
    means = np.arange(600.0).reshape(20, 30) * 100
    model = Gaussian(means, 1)
    blob = mixcode.compress_array(np.asfortranarray(means), model)
    assert len(blob) < 200
    result = mixcode.decompress_array(blob, model)
    assert np.array_equal(result, means) and result.flags.f_contiguous


@pytest.mark.parametrize("symbols", [[1, 0, 1], [True, False, True], bitarray("101"), b"\1\0\1"])
def test_symbols_in_any_form(symbols):
    result = mixcode.decompress_array(mixcode.compress_array(symbols, Coin(0.5)))
    assert result.tolist() == [1, 0, 1]


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_values_on_a_decimal_grid_decode_as_they_do_without_a_container(dtype):
    values, model = np.round(np.arange(-30, 30) / 10, 1).astype(dtype), Gaussian(0, 2, 0.1)
    result = mixcode.decompress_array(mixcode.compress_array(values, model))
    bare = mixcode.decode(mixcode.encode(values, model), model, 60, dtype)
    assert raw(result) == raw(bare)


@pytest.mark.parametrize(
    "array",
    [np.array([{}]), np.zeros(1, "i4,O"), np.array(["a"], "T"), None],
)
def test_object_arrays_are_refused(array):
    with pytest.raises(ArgumentTypeError, match="object"):
        mixcode.compress_array(array, Coin(0.5))


def test_arrays_and_bytes_are_not_taken_for_each_other(toys):
    blob = mixcode.compress_array(np.arange(3), "slabs")
    with pytest.raises(ArgumentError, match="decompress_array"):
        mixcode.decompress(blob)
    with pytest.raises(ArgumentError, match=r"mixcode\.decompress$"):
        mixcode.decompress_array(mixcode.compress(b"", model="toy"))
    with pytest.raises(ArgumentError, match="joined"):
        mixcode.decompress_array(blob + blob)


def test_an_error_bound_is_never_ignored(toys):
    with pytest.raises(ArgumentError, match="max_error"):
        mixcode.compress_array(np.zeros(3), "slabs", max_error=0.1)


def test_describe_gives_the_layout_and_the_note(toys):
    blob = mixcode.compress_array(filled(">f4", (9, 8)).T, "slabs", note=b"units: K")
    found = mixcode.describe(blob)
    assert (found.dtype, found.shape, found.order, found.note) == (">f4", (8, 9), "F", b"units: K")
    with pytest.raises(LimitError):
        mixcode.decompress_array(blob, max_output=9 * 8 * 4 - 1)
    assert not toys.decoded


def test_a_mapped_array_goes_block_by_block_both_ways(toys, tmp_path):
    source = np.memmap(tmp_path / "in", "f4", "w+", shape=(2, 4000, 2000))[:, :, ::2]
    out = np.memmap(tmp_path / "out", "f4", "w+", shape=source.shape)
    out[1, -1, -1] = 1
    mixcode.decompress_array(mixcode.compress_array(source[0, 0], "zeros"))  # imports
    tracemalloc.start()
    blob = mixcode.compress_array(source, "zeros", threads=2)
    assert mixcode.decompress_array(blob, out=out, threads=2) is out
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < source.nbytes / 8 and not out.any()


def test_a_number_with_fields_is_refused_since_it_would_come_back_as_a_structure():
    pixel = np.dtype((np.int16, {"low": ("u1", 0), "high": ("u1", 1)}))
    with pytest.raises(mixcode.ArgumentTypeError, match="view the array"):
        mixcode.compress_array(np.zeros(3, pixel))
