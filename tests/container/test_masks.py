import io

import numpy as np
import pytest
from samples import as_written, comparable, masked, masked_structures, surface
from toys import join, split

import mixcode
from mixcode.errors import ArgumentError, DamagedError, TruncatedError

FIELD = surface(4000).astype("f4")
HOLES = np.hypot(*np.indices(FIELD.shape) - [[[90]], [[5]]]) % 50 < 12
ARRAYS = {
    "plain": np.ma.array(FIELD, mask=HOLES),
    "fortran": np.ma.array(FIELD, mask=HOLES, fill_value=np.nan).T,
    "strided": np.ma.array(FIELD, mask=HOLES)[::-3, ::2],
    "hard": np.ma.array([1, 2, 3], ">i2", mask=[0, 1, 0], hard_mask=True, fill_value=-7),
    "nomask": np.ma.array([1, 2, 3], "i1"),
    "none masked": np.ma.array([1, 2, 3], "f2", mask=False, shrink=False),
    "all masked": np.ma.array([1, 2, 3], mask=True),
    "complex": np.ma.array([1j, 2, 3], mask=[0, 1, 0]),
    "text": np.ma.array(["a", "bcd"], mask=[1, 0], fill_value="x"),
    "default text": np.ma.array(["a", "b"], mask=[1, 0]),
    "dates": np.ma.array([1, 2], "M8[s]", mask=[1, 0]),
    "structures": masked_structures(400),
    "empty": np.ma.array(np.zeros((0, 3)), mask=np.zeros((0, 3), bool)),
    "scalar": np.ma.array(2.5, mask=True),
}


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(mixcode.models.ArrayModel, "block_size", 7000)


@pytest.mark.parametrize("name", ARRAYS)
@pytest.mark.parametrize("options", [{}, {"level": 0}, {"max_error": 1e-30}], ids=str)
def test_a_masked_array_comes_back_whole(name, options):
    array = ARRAYS[name]
    blob = mixcode.compress_array(array, **options)
    back = mixcode.decompress_array(blob)
    assert comparable(back) == comparable(as_written(array))
    assert np.isfortran(back) == np.isfortran(array)
    found = mixcode.describe(blob)
    assert (found.masked, found.dtype, found.shape) == (True, array.dtype, array.shape)
    if array.ndim:
        back = mixcode.decompress_array(io.BytesIO(blob), rows=np.s_[::-2])
        assert comparable(back)[:2] == comparable(array[::-2])[:2]
        assert np.array_equal(back.data, array.data[::-2])
        assert np.array_equal(np.ma.getmaskarray(back), np.ma.getmaskarray(array)[::-2])


def test_the_masked_constant():
    assert mixcode.decompress_array(mixcode.compress_array(np.ma.masked)).mask


@pytest.mark.parametrize("dtype", ["f4", "i4"])
@pytest.mark.parametrize("level", [0, 6])
def test_masked_numbers_are_exact_and_change_nothing_else(dtype, level):
    data, blobs = (FIELD * 64).astype(dtype), []
    for under in -1, np.random.default_rng(0).integers(-(2**30), 2**30, HOLES.sum()):
        data[HOLES] = under
        blobs.append(mixcode.compress_array(np.ma.array(data, mask=HOLES), None, 20, level=level))
        back = mixcode.decompress_array(blobs[-1])
        assert np.array_equal(back.data[HOLES], data[HOLES])
        assert 0 < np.abs(back - data).max() <= 20
    flagged, noisy = ([p for h, p in split(blob) if h.masking.part == 0] for blob in blobs)
    assert flagged == noisy
    unmasked = mixcode.compress_array((FIELD * 64).astype(dtype), None, 20, level=level)
    assert sum(map(len, flagged)) < (1.5 if level else 1.6) * len(unmasked)


@pytest.mark.parametrize("name", ["hard", "nomask", "all masked"])
def test_out_takes_the_mask_too(name):
    array = ARRAYS[name]
    blob = mixcode.compress_array(array, max_error=0.1)
    out = np.ma.array([0, 0, 0], array.dtype, mask=[1, 0, 0], hard_mask=True)
    assert mixcode.decompress_array(blob, out=out) is out
    assert comparable(out) == comparable(array)
    with pytest.raises(ArgumentError, match="masked"):
        mixcode.decompress_array(blob, out=np.zeros(3, array.dtype))


def test_a_chosen_model_codes_the_data():
    array = np.ma.array([0, 1, 1, 0], mask=[0, 0, 1, 0])
    blob = mixcode.compress_array(array, "coin:theta=0.5", note=b"a")
    assert comparable(mixcode.decompress_array(blob)) == comparable(array)
    assert mixcode.describe(blob).note == b"a"


@pytest.mark.parametrize("lost", range(3))
def test_a_missing_part_is_noticed(lost):
    blocks = split(mixcode.compress_array(masked(100), max_error=0.3))
    assert [len(piece) for piece in mixcode.recover(join(blocks))] == [400, 100, 400]
    del blocks[lost]
    with pytest.raises(TruncatedError if lost == 2 else DamagedError):
        mixcode.decompress_array(join(blocks))
    assert isinstance(list(mixcode.recover(join(blocks)))[lost], mixcode.Loss)


def test_a_codec_refuses_a_mask():
    with pytest.raises(mixcode.ArgumentTypeError, match="mask"):
        mixcode.numcodecs.Mixcode().encode(ARRAYS["plain"])
