"""Writes the long golden files that are absent: `python tests/long_goldens.py [CASE ...]`.

These hold what the samples of `goldens` do not: several blocks or parts, full tables, bare bits and
Zarr stores. They lie in a folder of their own, because they are too slow to fuzz. All is written
and read through documented names.
"""

import hashlib
import io
import json
import sys
import tempfile
import zipfile
from functools import partial
from importlib.metadata import version
from pathlib import Path
from unittest import mock

import long_samples as long
import numcodecs
import numpy as np
import zarr
from bare_goldens import BARE
from goldens import FOLDER, digests, inputs, targets
from long_samples import PART, Case, bowl, grainy, halves, rare
from plugins import PlainCounts
from samples import as_written, bell, draws, flips, letters, noise, text, walk, with_fill

import mixcode
from mixcode import models


def digest(restored):
    if isinstance(restored, list):
        restored = " ".join(map(digest, restored)).encode()
    elif isinstance(restored, np.ndarray):
        form = restored.dtype.str, restored.dtype.names, restored.shape, restored.flags.fnc
        restored = repr(form).encode() + restored.view(f"V{restored.itemsize}").tobytes()
    return hashlib.sha256(restored).hexdigest()


def in_blocks(model, size):
    model.block_size = size
    return model


def file(make, **options):
    return Case(make, partial(mixcode.compress, **options), mixcode.decompress)


def array(make, **options):
    write = partial(mixcode.compress_array, **options)
    return Case(make, write, mixcode.decompress_array, lossy="max_error" in options)


def coded(make):
    """Never stored."""
    return array(make, model="array")


def supplied(make, model):
    write = partial(mixcode.compress_array, model=model)
    return Case(make, write, partial(mixcode.decompress_array, model=model))


def joined_streams(parts):
    """The second has a stored block between coded ones, and a bare end after its last flush."""
    compressor = mixcode.Compressor(level=1)
    flushed = [compressor.compress(part) + compressor.flush(end=False) for part in parts[1:4]]
    first, last = mixcode.compress(parts[0], model="kt"), mixcode.compress(parts[4])
    return b"".join([first, *flushed, compressor.flush(), mixcode.compress(b""), last])


def by_seeking(blob):
    """Each block that holds anything, found from the last to the first."""
    sizes = [block.size for block in mixcode.describe(blob).blocks if block.size]
    parts = []
    with mixcode.open(io.BytesIO(blob)) as opened:
        for index in reversed(range(len(sizes))):
            opened.seek(sum(sizes[:index]))
            parts.insert(0, opened.read(sizes[index]))
    assert mixcode.decompress(blob) == b"".join(parts)
    return parts


class Published(PlainCounts):
    """A plug-in with a later version, and the kinds of setting that no built-in model has."""

    version = 3

    def __init__(self, **settings):
        super().__init__()

    def settings(self):
        return {"a": None, "b": True, "c": False, "d": "é", "e": b"\0", "f": np.int16(-7)}


def as_published(pair):
    """The entry point exists only here, so the reader shows the record and is given the model."""
    with tempfile.TemporaryDirectory() as site, mock.patch("sys.path", [site, *sys.path]):
        (about := Path(site, "published-1.dist-info")).mkdir()
        (about / "METADATA").write_text("Name: published\n")
        (about / "entry_points.txt").write_text(f"[mixcode.models]\nmine = {__name__}:Published\n")
        return mixcode.compress(pair[0], model=mixcode.load_model("mine"))


def read_published(blob):
    return [mixcode.decompress(blob, Published()), mixcode.describe(blob).model.encode()]


CONTAINER = {
    "blocks-bytes": file(lambda: text(3000).ljust(2**24 - 500, b"\0") + text(3000)),
    "blocks-bits": file(lambda: bytes(1_999_990) + flips(40), model="coin:theta=0.00001"),
    "blocks-npy": file(
        lambda: long.npy_file(np.asfortranarray(grainy(30, 40, 5).astype(">i4"))) + text(99),
        model=in_blocks(mixcode.load_model("file"), 10_001),
    ),
    "blocks-array": array(lambda: halves((3, PART // 4), "<f8")),
    "blocks-within-rows": array(
        lambda: grainy(2, 9, 11, 13), model=in_blocks(models.ArrayModel(), 5000)
    ),
    "blocks-transposed": array(
        lambda: np.asfortranarray(grainy(31, 50)), model=in_blocks(models.ArrayModel(), 5000)
    ),
    "blocks-fortran": array(
        lambda: np.asfortranarray(bell(600).reshape(20, 30)),
        model=in_blocks(models.Laplace(0, 5), 2000),
    ),
    "joined": Case(
        lambda: [flips(50), text(900), noise(80) + b"\x89MIX", text(500), text(700)],
        joined_streams,
        by_seeking,
    ),
    "masked": file(lambda: b"\x89MIX" + bytes(range(256)), model="uniform:size=256"),
    "note": Case(
        lambda: [walk(900), noise(200)],
        lambda pair: mixcode.compress_array(
            pair[0], in_blocks(models.ArrayModel(), 2000), note=pair[1]
        ),
        lambda blob: [mixcode.decompress_array(blob), mixcode.describe(blob).note],
    ),
    "empty-array": array(lambda: np.zeros((3, 0), "<f4")),
    "scalar": coded(lambda: np.array(2.5)),
    "dtypes": coded(long.every_listed_dtype),
    "odd-structure": coded(long.odd_structure),
    "wav-24": file(lambda: long.wav_24(1500)),
    "settings-array": array(
        lambda: letters(300) - 2,
        model=models.Categorical(np.array([9, 7, 5, 3, 1], "<f4"), offset=-2),
    ),
    "settings-numbers": array(lambda: bell(300), model=models.Gaussian(-1 / 3, np.float32(6.1))),
    "settings-prior": file(
        lambda: flips(200),
        model=models.Switching((models.Coin(0.3), models.KT()), prior=(1, 3), rate=0.01),
    ),
    "published": Case(
        lambda: [flips(20), r"mine:b=True,c=False,d='é',e=b'\x00',f=-7".encode()],
        as_published,
        read_published,
    ),
    "supplied-plug-in": supplied(lambda: rare(300, 5), PlainCounts()),
    "supplied-constant-input": supplied(
        lambda: bell(200), models.BayesLinear(inputs(200) * [1, 0] + 5).two_part(key=7)
    ),
    "supplied-network": supplied(
        lambda: (abs(inputs(600)).sum(axis=1) * 500).round() + bell(600) // (1 + letters(600) ** 3),
        models.Network(inputs(600), key=5),
    ),
    "supplied-learner": supplied(
        lambda: (abs(inputs(8300)[:, 0]) * 500).round() + bell(8300),
        models.Learner(inputs(8300), 1, hidden=(5, 16, 3)),
    ),
    "supplied-parameters": supplied(lambda: walk(900), models.Laplace(walk(900) + letters(900), 2)),
    "supplied-side-data": supplied(lambda: abs(targets(900)), models.BayesLinear(inputs(900), 0.1)),
}

BYTES = {
    "full-tables-1": file(lambda: long.log(30_000), level=1),
    "full-tables-6": file(lambda: long.log(40_000), level=6),
    "full-tables-9": file(lambda: long.log(40_000), level=9),
    "predictor-wraps": file(
        lambda: long.log(300).ljust(2**22 - 2000, b"\0") + long.log(600),
        model="byte-predictor:level=1",
    ),
    "many-plans": file(long.many_kinds, level=4),
    "eight-plans": file(long.eight_kinds, level=2),
}


def wide_record(size):
    return np.dtype([("a", "u1"), ("b", "u1", size - 1)])


# Each kind of element, in an array that just fills one part and in one that needs two.
PARTS = {
    f"parts-{name}-{1 + extra}": coded(partial(halves, PART // values + extra, dtype))
    for name, dtype, values in [
        ("numbers", "u1", 1),
        ("strings", "S48", 48),
        ("unicode", "<U12", 48),
        ("opaque", "V3", 3),
        ("records", wide_record(3), 2),
    ]
    for extra in (0, 1)
} | {
    "parts-rows": coded(lambda: halves((1201, 1310), "u1")),
    "parts-within-rows": coded(lambda: halves((2, PART + 1), "u1")),
    "parts-within-record": coded(lambda: halves(1, wide_record(PART + 2))),
    "parts-one-string": coded(lambda: halves(1, f"S{PART + 1}")),
}

ARRAYS = {
    "long-field": array(lambda: bowl(520, 520) / 64, max_error=8),
    "long-series": coded(lambda: np.cumsum(bell(20_000)) / 3),
    "long-repeats": coded(lambda: long.slips(1_100_000, 3001, 11)),
    "long-labels": coded(lambda: long.shuffled_phrases(200_000)),
    "long-flags": coded(lambda: rare(300_000, 300).reshape(500, 600) == 1),
    "five-axes": coded(lambda: grainy(3, 4, 5, 6, 7)),
    "many-columns": coded(lambda: long.linked_columns(400, 11)),
    "many-fields-32": coded(lambda: halves(2, ",".join(["u1"] * 32))),
    "many-fields-33": coded(lambda: halves(2, ",".join(["u1"] * 33))),
    "split-rows": coded(lambda: np.stack([walk(900), letters(900), np.arange(900) * 999])),
    "spelt-128": coded(lambda: draws(128, 2**20, 0)),
    "spelt-129": coded(lambda: draws(129, 2**20, 0)),
    "taps-256": coded(lambda: grainy(16, 16)),
    "taps-257": coded(lambda: grainy(257)),
    "labels-8": coded(lambda: long.slips(2000, 50, 8) ** 3),
    "labels-9": coded(lambda: long.slips(2000, 50, 9) ** 3),
    "labels-16": coded(lambda: long.slips(2000, 150, 16) ** 3),
    "labels-17": coded(lambda: long.slips(2000, 150, 17) ** 3),
    **{f"chain-{size}": coded(partial(long.chain, 3000, size)) for size in (3, 4, 16, 17)},
    "hidden-rows": coded(lambda: draws(2400, 9, 0).reshape(24, 100).cumsum(0).ravel()),
    "sixteen-series": coded(lambda: (np.arange(140)[:, None] + draws(16, 10**6, 0)).ravel()),
    "seventh-power": coded(lambda: np.arange(-250, 250) ** 7),
    "polynomial": coded(lambda: np.arange(3000) ** 5 + letters(3000)),
    "spikes": coded(lambda: long.with_spikes(2000)),
    "rough-steps": coded(lambda: long.rough_steps(2000)),
    "mirrored": coded(lambda: np.sqrt(1 + np.arange(1500) // 3) * (1 - 2.0 * rare(1500, 2))),
    "huge-floats": coded(lambda: long.every_size(300, "<f8")),
    "two-floats": coded(lambda: np.where(rare(500, 3), np.nan, 0.1)),
    "lossy-zones": array(lambda: long.every_size(500, "<f2"), max_error=0.001),
    "lossy-far": array(lambda: (walk(500) * 37.5).astype("<f4"), max_error=0.001),
    "lossy-complex": array(lambda: grainy(20, 20) / 7 + 1j * bowl(20, 20), max_error=0.5),
    "lossy-limits": array(lambda: draws(900, 256, 0).astype("i1"), max_error=9, exact=[19]),
}


def store(make, lossy=False, **options):
    """A Zarr store in a zip file."""

    def write(original):
        entries, target = {}, io.BytesIO()
        zarr.create_array(entries, data=original, chunks=(16, 12), **options)
        with zipfile.ZipFile(target, "w") as archive:
            for name in sorted(entries):
                archive.writestr(zipfile.ZipInfo(name), entries[name].to_bytes())
        return target.getvalue()

    def read(blob):
        with tempfile.TemporaryDirectory() as folder, zipfile.ZipFile(io.BytesIO(blob)) as archive:
            archive.extractall(folder)
            return zarr.open_array(folder, mode="r")[:]

    return Case(make, write, read, ".zip", lossy)


def format_3(make, shards=None, **settings):
    codec = {"serializer": mixcode.zarr.Mixcode(**settings), "compressors": None}
    return store(make, bool(settings), shards=shards, fill_value=-999.9, **codec)


def format_2(make, order="C", **settings):
    codec = numcodecs.get_codec({"id": "mixcode", **settings})
    return store(make, bool(settings), zarr_format=2, compressors=codec, order=order)


ZARR = {
    "zarr-3": format_3(lambda: with_fill(800)),
    "zarr-3-lossy": format_3(lambda: with_fill(800), max_error=0.05, exact=[0.5]),
    "zarr-3-sharded": format_3(lambda: with_fill(800), shards=(32, 24)),
    "zarr-2": format_2(lambda: grainy(40, 20).astype(">i4")),
    "zarr-2-fortran": format_2(lambda: np.asfortranarray(grainy(40, 20)), order="F"),
    "zarr-2-lossy": format_2(lambda: with_fill(800), max_error=0.05, exact=[-999.9]),
}

LONG = CONTAINER | BYTES | PARTS | ARRAYS | BARE | ZARR


def write_absent(names):
    """A case whose file any version has written is left alone."""
    folder = FOLDER / version("mixcode") / "long"
    for name in names:
        case = LONG[name]
        if any(FOLDER.glob(f"*/long/{name}{case.suffix}")):
            continue
        original = case.make()
        blob = case.write(original)
        known = digests(folder) | {name: digest(case.read(blob))}
        assert case.lossy or known[name] == digest(as_written(original))
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"{name}{case.suffix}").write_bytes(blob)
        (folder / "digests.json").write_text(json.dumps(known, indent=1, sort_keys=True) + "\n")
        print(f"wrote {name}: {len(blob):,} bytes")


if __name__ == "__main__":
    write_absent(sys.argv[1:] or LONG)
