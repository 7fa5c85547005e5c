"""Arrays through the command."""

import io
import os

import click
import numpy as np
import pytest
from running import DATA, folder, names, run, spawn
from toys import join, split, toys

import mixcode
from mixcode.container import npy_output
from mixcode.container.pipeline.reader import Reader

__all__ = ["folder", "run", "toys"]  # fixtures
pytestmark = [
    pytest.mark.usefixtures("toys"),
    pytest.mark.skipif(os.name != "posix", reason="uses pipes, signals and permissions"),
]

GRID = np.arange(300, dtype="u1").reshape(30, 10)
FIELD = np.random.default_rng(0).normal(size=(30, 40)).cumsum(1)


def saved(array):
    np.save(file := io.BytesIO(), array)
    return file.getvalue()


@pytest.mark.parametrize(
    ("array", "model"),
    [(GRID, "slabs"), (GRID.T, "slabs"), (GRID.T, "toy"), (GRID[:0], "slabs"),
     (np.array(2.5), "slabs"), (np.zeros(9, np.dtype("u1,f4", align=True)), "slabs")],
)  # fmt: skip
def test_an_array_comes_out_as_the_file_that_numpy_would_save(run, folder, array, model):
    blob, expected = mixcode.compress_array(array, model), saved(array)
    (folder / "b.npy.mix").write_bytes(blob)
    (folder / "joined.mix").write_bytes(blob + mixcode.compress(b"text", model="toy") + blob)
    assert run("-dc", "joined.mix").stdout == expected + b"text" + expected
    assert run("-d", "--rm", "b.npy.mix").returncode == 0 and "b.npy.mix" not in names()
    assert (folder / "b.npy").read_bytes() == expected


def test_a_padded_array_goes_through_pipes():
    result = spawn("-d", input=mixcode.compress_array(GRID.T, "toy") + bytes(10_240))
    assert (result.returncode, result.stdout) == (0, saved(GRID.T))


def test_what_a_npy_file_cannot_hold_is_not_lost(run, folder):
    swapped = np.zeros(3, "u1,u2")[["f1", "f0"]]
    (folder / "b.mix").write_bytes(mixcode.compress_array(swapped, "slabs"))
    (folder / "c.mix").write_bytes(mixcode.compress_array(GRID, "slabs", note=b"kelvin"))
    result = run("-d", "--rm", "b.mix", "c.mix")
    assert "out of order" in result.stderr and "note" in result.stderr
    assert names() == ["a", "b.mix", "c.mix"]


@pytest.mark.parametrize("lost", range(3))
def test_a_recovered_array_keeps_its_shape(run, folder, lost):
    blocks, expected = split(mixcode.compress_array(GRID, "slabs")), GRID.copy()
    del blocks[lost]
    expected[10 * lost : 10 * lost + 10] = 0
    (folder / "b.mix").write_bytes(join(blocks))
    assert run("--recover", "-c", "b.mix").stdout == saved(expected)


@pytest.mark.parametrize(
    ("array", "flags", "options"),
    [
        (FIELD, ["--max-error", "0.1"], {"max_error": 0.1}),
        (FIELD.T, ["-0", "--relative-error=0.1"], {"relative_error": 0.1, "level": 0}),
        (FIELD[:0], ["--max-error", "0"], {}),
    ],
)
def test_a_npy_file_is_compressed_within_a_bound(run, folder, monkeypatch, array, flags, options):
    monkeypatch.setattr(mixcode.models.ArrayModel, "block_size", 3000)
    np.save("a.npy", array)
    assert run(*flags, "a.npy").returncode == 0
    blob = (folder / "a.npy.mix").read_bytes()
    assert blob == mixcode.compress_array(array, **options)
    back = np.load(io.BytesIO(run(*flags, "-dc", "a.npy.mix").stdout))
    assert np.array_equal(back, mixcode.decompress_array(blob))


def test_a_bound_refuses_what_it_cannot_keep(run, folder):
    np.save("a.npy", FIELD)
    whole = (folder / "a.npy").read_bytes()
    for flag in "--rm", "--model=toy":
        with pytest.raises(click.UsageError, match=flag[:4]):
            run("--relative-error=0.1", flag, "a.npy")
    assert "max_error" in run("--max-error=nan", "a.npy").stderr
    for data, cause in (DATA, "not a .npy"), (whole[:-1], "cut short"), (whole * 2, "holds more"):
        (folder / "a").write_bytes(data)
        result = run("--max-error=1", "a")
        assert result.returncode == 1 and "a: " in result.stderr and cause in result.stderr
    assert names() == ["a", "a.npy"]


def test_a_mask_is_never_dropped(run, folder):
    array = np.ma.masked_less(FIELD, 0)
    (folder / "m.mix").write_bytes(mixcode.compress_array(array))
    result = run("-d", "--rm", "m.mix")
    assert result.returncode == 1 and "mask" in result.stderr and names() == ["a", "m.mix"]
    assert run("-t", "m.mix").returncode == 0 and b"masked array" in run("-lv", "m.mix").stdout
    result = run("--recover", "-c", "m.mix")
    file = io.BytesIO(result.stdout)
    assert np.array_equal(np.load(file), FIELD) and np.array_equal(np.load(file), array.mask)
    assert "its mask" in result.stderr


def test_a_fortran_array_is_turned_in_bands_where_memory_is_short(monkeypatch, toys):
    monkeypatch.setattr(npy_output, "memory_budget", lambda: 300)
    array = np.asfortranarray(np.arange(7 * 5 * 9).reshape(7, 5, 9) % 256, np.uint8)
    blob = mixcode.compress_array(array, "toy")
    pieces = npy_output.as_npy(Reader().read_announced(io.BytesIO(blob)))
    assert b"".join(pieces) == saved(array)
