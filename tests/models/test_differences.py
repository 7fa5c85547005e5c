import io
import json
import struct

import ml_dtypes
import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st

import mixcode
from mixcode import ArgumentError, MissingModelError, compress_array, decompress_array
from mixcode.cli.compressor import command
from mixcode.entropy.reader import new_reader
from mixcode.entropy.writer import message, new_writer
from mixcode.models import KT, ArrayModel, FastArrayModel
from mixcode.models.differences.planning import DifferenceWriter
from mixcode.models.differences.v1 import DENSITY, Differences

MARK = 17  # bytes for a reference's size and digest, the flag, and a word that it may spill


def normal(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape)


FIELD = (normal(150, 200).cumsum(0).cumsum(1) + 20 * normal(150, 200, seed=1)).astype("f4")
WEIGHTS = normal(200, 300) * 0.1
SPREADS = 0.003 * 2 ** normal(200, 1, seed=1) * 2 ** (normal(300, seed=2) / 2)
TUNED = WEIGHTS + SPREADS * normal(200, 300, seed=3)


def size(new, old, **options):
    blob = compress_array(new, given=old, **options)
    back = decompress_array(blob, given=old)
    assert (back.dtype, back.shape) == (new.dtype, new.shape)
    if bound := options.get("max_error"):
        assert np.allclose(back.astype("f8"), new.astype("f8"), 0, bound, equal_nan=True)
    else:
        assert back.tobytes() == new.tobytes()
    return len(blob)


def edited(array, count):
    array, places = array.copy(), np.arange(count) * (array.size // count)
    array.flat[places] = array.flat[places + 7]
    return array


@pytest.mark.parametrize("level", [0, 6])
@pytest.mark.parametrize("bound", [None, 1e-3])
def test_an_array_costs_what_changed(level, bound):
    options = {"level": level, "max_error": bound}
    assert size(FIELD, FIELD, **options) < 45
    assert size(edited(FIELD, 50), FIELD, **options) < 60 + 50 * 6
    unrelated = normal(150, 200, seed=5).cumsum(0).astype("f4")
    assert size(FIELD, unrelated, **options) <= len(compress_array(FIELD, **options)) + MARK


@pytest.mark.parametrize("dtype", [ml_dtypes.bfloat16, "f2", ">f4", "f8"])
def test_floats_cost_their_gaussian_differences(dtype):
    new, old = TUNED.astype(dtype), WEIGHTS.astype(dtype)
    cells = 2 ** np.floor(np.log2(abs(TUNED))) * float(ml_dtypes.finfo(new.dtype.type).eps)
    ideal = np.log2(np.sqrt(2 * np.pi * np.e * (SPREADS**2 + cells**2 / 12)) / cells).sum() / 8
    assert size(new, old, level=0) < 1.04 * ideal


def test_values_on_a_grid_cost_their_steps():
    steps = np.random.default_rng(0).integers(-1, 2, FIELD.shape)
    old = FIELD.astype("f8").round()
    assert size((old + steps) / 10, old / 10, level=0) < 2.0 * FIELD.size / 8
    moved = FIELD + (0.1 * normal(150, 200, seed=7)).astype("f4")
    assert size(moved, FIELD, level=0, max_error=0.5) < 1.0 * FIELD.size / 8


@settings(max_examples=150)
@given(st.sampled_from(["f2", "f4", "f8", "u1", "i8"]), st.binary(min_size=160, max_size=160))
def test_every_method_keeps_any_bits(dtype, data):
    new, old = np.frombuffer(data, dtype).reshape(2, 2, -1)
    fractions = {"f2": [7, 10], "f4": [23], "f8": [52]}.get(dtype, [])
    for method in *range(DENSITY), *(DENSITY + each for each in fractions):
        DifferenceWriter(writer := new_writer(), None).code(new.copy(), old, [method])
        reader = Hasty(new_reader(message(writer), None))
        reader.code(back := np.zeros_like(new), old, [])
        assert back.tobytes() == new.tobytes()


class Hasty(Differences):
    """Reads a writer that makes no trials, and so names no list's method."""

    def alone(self, values):
        values[...] = 0
        FastArrayModel().code(self.channel, values)


RECORD = [("id", ">i8"), ("at", "M8[s]"), ("xy", "f4", 2), ("name", "U3"), ("ok", "?")]


@pytest.mark.parametrize(
    "dtype",
    [
        "?",
        "i1",
        ">u2",
        "c8",
        "g",
        "m8[ms]",
        "S5",
        ">U2",
        "V3",
        np.dtype(RECORD, align=True),
        ml_dtypes.float8_e5m2,
        ml_dtypes.float8_e4m3fn,
    ],
    ids=str,
)
def test_any_dtype_in_either_order(dtype):
    dtype = np.dtype(dtype)
    noise = np.random.default_rng(0).integers(0, 2 if dtype == "?" else 9, 6000 * dtype.itemsize)
    old = decompress_array(compress_array(noise.astype("u1").view(dtype).reshape(60, 100), level=0))
    new = old.copy()
    new.view(f"V{dtype.itemsize}")[7, :3] = old.view(f"V{dtype.itemsize}")[0, :3]
    new = decompress_array(compress_array(new, level=0))
    for order in "CF":
        raw = new.view(f"V{dtype.itemsize}").copy(order).view(dtype)
        blob = compress_array(raw, given=old, level=0)
        assert len(blob) < len(compress_array(raw, level=0)) / 4
        back = decompress_array(blob, given=np.asfortranarray(old))
        assert np.array_equal(*(each.view(f"V{dtype.itemsize}") for each in (back, new)))


@pytest.mark.parametrize("shape", [(), (0, 3), (1,) * 64])
def test_odd_shapes(shape):
    assert size(np.full(shape, 1.5), np.ones(shape), level=0) < 200


def test_each_block_meets_its_own_slab_of_a_file(tmp_path):
    model, old = FastArrayModel(), FIELD.reshape(3, 50, 200)
    model.block_size = 15_000
    np.save(path := tmp_path / "old.npy", np.asfortranarray(old))
    blob = compress_array(new := edited(old, 30), model, given=path)
    assert len(mixcode.describe(blob).blocks) == 9 and len(blob) < 800
    assert np.array_equal(decompress_array(blob, given=old, rows=slice(1, 3)), new[1:])


@pytest.mark.parametrize("bound", [None, 0.01])
def test_a_masked_array_is_given_the_old_mask_too(bound):
    old = np.ma.array(FIELD, mask=normal(150, 200, seed=4) > 1)
    new = old.copy()
    new[3, 4:6] = np.ma.masked
    for reference, most in (old, 300), (FIELD, 200_000):
        blob = compress_array(new, max_error=bound, level=0, given=reference)
        back = decompress_array(blob, given=reference)
        assert np.array_equal(back.mask, new.mask) and len(blob) < most
        assert np.abs(back.data - new.data).max() <= (bound or 0)


def test_specials_stay_under_a_bound():
    new = FIELD + np.float32(0.3)
    new[0, :4] = np.nan, np.inf, -np.inf, 77.123
    blob = compress_array(new, max_error=0.5, exact=[77.123], level=0, given=FIELD)
    back = decompress_array(blob, given=FIELD)
    assert back[0, :4].tobytes() == new[0, :4].tobytes() and len(blob) < FIELD.size / 4
    assert np.array_equal(back, decompress_array(compress_array(new, None, 0.5, [77.123])), True)


def test_a_predictor_takes_a_reference_of_any_length():
    new, old = np.ones(400, "u1"), np.ones(9000, "u1")
    old[::2] = 0
    blob = compress_array(new, KT(), given=old)
    assert np.array_equal(decompress_array(blob, given=old), new)
    assert len(blob) > len(compress_array(new, KT())) + MARK + 40


def test_a_wrong_reference_is_refused(tmp_path):
    for old in FIELD[1:], FIELD.astype("f8"):
        with pytest.raises(ArgumentError, match=r"float32 \(150, 200\), but its reference"):
            compress_array(FIELD, given=old)
        with pytest.raises(ArgumentError, match="the reference must be float32"):
            mixcode.measure(FIELD, ArrayModel(), given=old)
    blob = compress_array(FIELD, given=FIELD, level=0)
    for old, words in (None, "needs its reference"), (edited(FIELD, 1), "reference has"):
        with pytest.raises(MissingModelError, match=words):
            decompress_array(blob, given=old)
    (path := tmp_path / "old.npy").write_text("words")
    with pytest.raises(ArgumentError, match=r"old\.npy is no \.npy file"):
        decompress_array(blob, given=path)


def test_the_command_rounds_an_array_given_another(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("old.npy", FIELD)
    np.save("new.npy", new := np.asfortranarray(FIELD + np.float32(0.01)))
    for words in "-0 new.npy --max-error 0.5", "-d new.npy.mix -o back.npy":
        assert CliRunner().invoke(command, f"{words} --given old.npy").exit_code == 0
    assert np.abs(np.load("back.npy") - new).max() <= 0.5
    assert (tmp_path / "new.npy.mix").stat().st_size < FIELD.size / 20


def safetensors(**tensors):
    header, done = {}, 0
    for name, tensor in tensors.items():
        span = [done, done := done + tensor.size * 2]
        header[name] = {"dtype": "BF16", "shape": tensor.shape, "data_offsets": span}
    text = json.dumps(header).encode()
    values = (each.astype(ml_dtypes.bfloat16).tobytes() for each in tensors.values())
    return struct.pack("<Q", len(text)) + text + b"".join(values)


def saved(array):
    np.save(file := io.BytesIO(), array)
    return file.getvalue()


def patch_size(new, old, block_size=1 << 24):
    model = mixcode.load_model("fast-file")
    model.block_size = block_size
    blob = mixcode.compress(new, model=model, given=old)
    assert mixcode.decompress(blob, given=old) == new
    return len(blob)


def test_tensors_are_paired_by_name_and_across_blocks():
    new = safetensors(a=TUNED, added=normal(9, 99), b=TUNED.T)
    old = safetensors(dropped=normal(50), b=WEIGHTS.T, a=WEIGHTS)
    pair = size(*(each.astype(ml_dtypes.bfloat16) for each in (TUNED, WEIGHTS)), level=0)
    assert patch_size(new, old) < 2.02 * pair + 2000
    assert patch_size(new, old, 50_000) < 2.1 * pair + 2000
    assert patch_size(new, old[:70_000]) < len(mixcode.compress(new, 0)) + 2 * MARK


def test_two_npy_files_are_paired():
    new, old = TUNED.astype("f4"), WEIGHTS.astype("f4")
    assert patch_size(saved(new), saved(old)) < size(new, old, level=0) + 250
    assert patch_size(saved(new), saved(old.astype("f8"))) > 0.8 * new.nbytes


def test_a_slight_fine_tune_goes_by_its_numbers_and_moved_rows_by_their_bytes():
    slight = WEIGHTS + 3e-4 * normal(200, 300, seed=3)
    pair = size(*(each.astype(ml_dtypes.bfloat16) for each in (slight, WEIGHTS)), level=0)
    assert patch_size(safetensors(a=slight), safetensors(a=WEIGHTS)) < pair + 250
    assert patch_size(saved(np.roll(WEIGHTS, 3, 0)), saved(WEIGHTS)) < 100
