"""A small file for every built-in model, level and array mode: for the golden files and the fuzzer.

The inputs come from exact arithmetic alone, so that they are the same on every machine and under
every NumPy. Never change one: add a sample under a new name.
"""

import hashlib
import itertools
import json
import re
import struct
from dataclasses import dataclass, field
from functools import partial
from importlib import import_module
from importlib.metadata import distribution
from pathlib import Path

import numpy as np
from byte_samples import arm64_code

import mixcode
from mixcode.runtime.inputs.padding import zero_padding


def draws(count, below, seed):
    stream = hashlib.shake_128(str(seed).encode()).digest(4 * count)
    return np.frombuffer(stream, "<u4").astype(np.int64) % below


def flips(count):
    """Bytes whose bits lean to ones, then to zeros."""
    chance = np.where(np.arange(8 * count) < 5 * count, 8, 3)
    return np.packbits(draws(8 * count, 10, "flips") < chance).tobytes()


def letters(count):
    return np.minimum(draws(count, 5, "first"), draws(count, 5, "second"))


def bell(count):
    """Whole numbers around zero, with one far outlier."""
    values = draws(4 * count, 11, "bell").reshape(count, 4).sum(axis=1) - 20
    values[count // 2] = 1000
    return values


def text(count):
    words = re.findall("[^ ]+", "a model states probabilities, and one Coder makes 32 bits.\n")
    return " ".join(words[n] for n in draws(count, len(words), "text")).encode()[:count]


def surface(count):
    """A smooth field with noise, in 64ths."""
    rows, columns = np.indices((max(count // 20, 1), 20))
    return (rows * columns * 3 + rows**2 + draws(rows.size, 9, "field").reshape(rows.shape)) / 64


def noise(count):
    return draws(count, 256, "noise").astype(np.uint8).tobytes()


def archive(count):
    """Text, a table of records, x86 calls, noise, a run and a repeat."""
    part = count // 6
    table = np.arange(part // 4, dtype="<u4") * 257 + draws(part // 4, 3, "table").astype("<u4")
    targets = draws(part // 8, 9, "calls") * 64 - 8 * np.arange(part // 8)
    calls = b"".join(b"\x48\x89\xc7\xe8" + struct.pack("<i", target) for target in targets)
    return text(part) + table.tobytes() + calls + noise(part) + bytes(part) + noise(part)


def padded(count):
    """Structures with noise in their padding."""
    dtype = np.dtype([("a", "u1"), ("b", ">i2", 2), ("c", "<M8[s]")], align=True)
    return np.frombuffer(noise(dtype.itemsize * (count // 16 + 1)), dtype)


def walk(count):
    return np.cumsum(bell(count)).astype("<i4")


def with_fill(count):
    field = surface(count).astype("<f4")
    field.flat[::3], field.flat[1] = -999.9, np.nan
    return field


def masked(count, **options):
    """With two different flags under the mask."""
    values = (walk(count) / 4).astype("<f4")
    values[::5], values[1] = -1, -2.125
    return np.ma.array(values, mask=(np.arange(count) % 5 == 0) | (values == -2.125), **options)


def masked_structures(count):
    array = np.ma.array(padded(count), hard_mask=True)
    array.mask["b"][::2, 1] = True
    array.fill_value = (1, 2, np.datetime64(4, "s"))
    return array


def dome(count):
    """So smooth that rounding is its only noise."""
    rows, columns = np.indices((max(count // 80, 1), 80))
    return np.sqrt(9999 + rows**2 + 2 * (columns - 30) ** 2)


def holed(field):
    field.flat[::97] = np.nan
    return field


def terraces(count):
    """Whole numbers that seldom change from one place to the next."""
    return (dome(count) * 8 + bell(dome(count).size).clip(-9, 9).reshape(-1, 80) // 4) // 50


def enlarged(count):
    """Every other column is the mean of its neighbours."""
    knots = 10 * walk(max(count // 80, 1) * 41).reshape(-1, 41) + 3
    return (np.repeat(knots, 2, 1)[:, 1:-1] + np.repeat(knots, 2, 1)[:, 2:]) // 2


def spread(count):
    """Both signs and many exponents."""
    return np.ldexp(bell(count) + draws(count, 999, "fractions") / 999, -draws(count, 12, "powers"))


def monthly_means(count):
    """Sums of float32, each row over its month's days, with fills in a corner."""
    days = np.array([[31], [28], [31], [30]])
    terms = (280 + spread(count - count % 4).reshape(4, -1)).astype("<f4").astype("<f8")
    means = (terms * (days - 1) + terms[:, ::-1]) / days
    means[:, : count // 40] = 1e20
    return means


def sensors(count):
    """Two records of many numbered fields."""
    fields = [("when", "<u2"), *((f"sensor_{n:03}_mV", "<f4") for n in range(max(count, 80)))]
    records = np.zeros(2, fields)
    for record, values in zip(records, letters(2 * len(fields)).reshape(2, -1), strict=True):
        for name, value in zip(records.dtype.names, values, strict=True):
            record[name] = value
    return records


def named_fields(count):
    """Two records of many fields whose names do not count up."""
    words = sorted({word.strip(",.") for word in text(4000).decode().split()})
    names = itertools.islice(map("_".join, itertools.product(words, repeat=4)), max(count, 150))
    dtype = np.dtype([(name, "<i2") for name in names])
    return draws(2 * len(dtype), 99, "fields").astype("<i2").view(dtype)


def npy(count):
    header = f"{{'descr': '<i4', 'fortran_order': False, 'shape': ({count},), }}\n".encode()
    return b"\x93NUMPY\1\0" + struct.pack("<H", len(header)) + header + walk(count).tobytes()


def wav(count):
    frames = np.stack([walk(count), walk(count) // 2 + letters(count)], 1).astype("<i2").tobytes()
    form = struct.pack("<IHHIIHH", 16, 1, 2, 8000, 32000, 4, 16)
    body = b"WAVEfmt " + form + b"data" + struct.pack("<I", len(frames)) + frames
    return b"RIFF" + struct.pack("<I", len(body)) + body


def weights(count, name="bfloat16"):
    """Noise with a scale for each row and column. Every value is one of bfloat16."""
    shape = (max(count // 40, 1), min(count, 40))
    powers = draws(shape[0], 4, "rows")[:, None] + draws(shape[1], 3, "columns")
    sizes = 128 + draws(powers.size, 128, "sizes") << draws(powers.size, 3, "octaves")
    values = np.ldexp((sizes * (2 * draws(sizes.size, 2, "signs") - 1)).reshape(shape), -9 - powers)
    return values.astype("f4").astype(getattr(import_module("ml_dtypes"), name))


def safetensors(count):
    """Two tied tensors."""
    tensor = weights(count)
    entry = {"dtype": "BF16", "shape": tensor.shape}
    ends = {"a": [0, tensor.nbytes], "b": [tensor.nbytes, 2 * tensor.nbytes]}
    header = json.dumps({name: entry | {"data_offsets": ends[name]} for name in ends}).encode()
    return struct.pack("<Q", len(header)) + header + 2 * tensor.tobytes()


def in_flushed_blocks(data, **options):
    compressor, half = mixcode.Compressor(**options), len(data) // 2
    first = compressor.compress(data[:half]) + compressor.flush(end=False)
    return first + compressor.compress(data[half:]) + compressor.flush()


def flushed_by_lines(data, **options):
    compressor = mixcode.Compressor(**options)
    lines = data.splitlines(keepends=True)
    frames = [compressor.compress(line) + compressor.flush(end=False) for line in lines]
    return b"".join(frames) + compressor.flush()


def in_two_blocks(data, level=1):
    model = mixcode.models.FileModel(level)
    model.block_size = -(-len(data) // 2)
    return mixcode.compress(data, model=model)


def revised(count):
    """Words, and then the same with one changed."""
    first = (text(count) + b"?") * (1 + 1400 // count)
    return first + first[:600] + b"!" + first[601:]


def wrapped(name):
    """Other programs' bytes vary with their versions, so they are kept: see tests/wrapped/."""
    return lambda count: (Path(__file__).with_name("wrapped") / name).read_bytes()


@dataclass(frozen=True)
class Sample:
    make: object  # a function from a rough count to bytes or an array
    options: dict = field(default_factory=dict)
    small_count: int = 12  # the least that exercises the model: every bit of its file is flipped
    golden_count: int = 1000
    write: object = None  # if not `compress` or `compress_array`

    def small(self):
        return self.compress(self.small_count)

    def compress(self, count):
        original = self.make(count)
        write = mixcode.compress if isinstance(original, bytes) else mixcode.compress_array
        return (self.write or write)(original, **self.options)


def named(make, model, **counts):
    """A model that is asked for by name is used even where storing would be shorter."""
    return Sample(make, {"model": model}, **counts)


REFERENCES = {}  # by their sizes, which is all that `restore` goes by


def patched(make, reference, options=None, **counts):
    assert REFERENCES.setdefault(np.asarray(reference).nbytes, reference) is reference
    return Sample(make, {"given": reference, **(options or {})}, **counts)


def program(count, gap=0):
    """Calls, and then pointers, to functions of which the later have moved by `gap`."""
    targets = draws(count // 16, 300, "functions") * 64
    targets += gap * (targets > 9000)
    calls = (b"\x48\x89\xc7\xe8" + struct.pack("<i", to - 8 * n) for n, to in enumerate(targets))
    return b"".join(calls) + targets.astype("<u8").tobytes()


def reworded(count):
    """Of `text(9000)`, with insertions, a deletion, changed letters and a move."""
    old = text(9000)[:count]
    new = old[count // 2 :] + noise(count // 90) + old[: count // 3].replace(b"32 bits.\n32", b"64")
    return new.replace(b"model model", b"Model model") + text(count // 9).upper()


def versions(count):
    """Each has a few letters changed and one more than the last, and two fit in a block."""
    version, whole = bytearray(text(count)), b""
    for number in range(5):
        whole += version
        for place in draws(count // 300, count, number):
            version[place] ^= 32
        version[count // 5 * number : count // 5 * number] = b"!"
    return whole


def in_short_blocks(data):
    model = mixcode.models.FileModel(1)
    model.block_size = len(data) * 2 // 5
    return mixcode.compress(data, model=model)


OLD_TEXT, OLD_PROGRAM = text(9000), program(20_000)


def _drifted(count, step):
    return _reals(count) * abs(_reals(count)) + step * _reals(count)[::-1] / 999


def _readings(step):
    """Fields that are unrelated, edited, moved along a grid, and noisy."""
    count, records = 48, np.zeros(48, "u1, >i4, <f8, <f4")
    records["f0"], records["f1"] = draws(count, 2, step), draws(count, 2**31, 1)
    records["f1"][5] += step
    records["f2"] = (draws(count, 9, 2) + step * (np.arange(count) == 3)) / 7 + step / 99
    records["f3"] = _drifted(count, step) * (np.arange(count) % 9 > 0)
    return records


def _tuned(step):
    """A safetensors file of bfloat16, with zeros, infinities and values that cross zero."""
    noise = step * bell(6400) / 2**11 * (1 + np.arange(6400) % 80 // 20)
    values = _drifted(6400, 0) + noise
    values[::50], values[7 + step] = 0, np.inf
    header = b'{"w":{"dtype":"BF16","shape":[80,80],"data_offsets":[0,12800]}}' + b" " * step
    halves = values.astype("<f4").view("<u2")[1::2]
    return struct.pack("<Q", len(header)) + header + halves.tobytes()


def _volume(count):
    return bell(count).reshape(10, -1, 40).cumsum(0).cumsum(1).cumsum(2)


def _lagged(count):
    """Sums at a lag of 1, at a short one and at a long one."""
    steps = np.resize(bell(count), (count // 150 + 1, 50, 3))
    return steps.cumsum(0).cumsum(1).ravel().cumsum().reshape(steps.shape).astype("i4")


def _land(field):
    return np.where(np.indices(field.shape).sum(0) % 50 < 15, np.nan, field)


def _dome(count):
    rows, columns = np.indices((max(count // 100, 1), 100))
    field = (9 / (1 + (rows * rows + columns * columns) / 9000)).astype("f4")
    field[0, :3] = np.nan, -999, np.nan
    return field


def _reals(count):
    return draws(count, 2**32, 0) / 2**31 - 1 + draws(count, 2**32, 1) / 2**63


# Level 0: each stage, map and wavefront. Its engine takes only hundreds of values or more.
FAST = {
    f"fast-{name}": named(make, "fast-array", golden_count=count)
    for name, (make, count) in {
        "series": (lambda n: walk(n).cumsum().astype("i4"), 32_000),
        "surface": (lambda n: _land(bell(n).reshape(-1, 100).cumsum(0).cumsum(1) / 10), 32_000),
        "volume": (lambda n: _volume(n).astype("i4"), 4000),
        "lags": (_lagged, 6000),
        "narrow": (lambda n: bell(n).reshape(-1, 5, 20).cumsum(0).cumsum(2), 4000),
        "contours": (lambda n: (_volume(n).reshape(-1, 80) // 400).astype("i1"), 4000),
        "blocks": (
            lambda n: draws(n // 32, 999, 0).reshape(-1, 25).repeat(8, 0).repeat(4, 1),
            4000,
        ),
        "echo": (lambda n: np.convolve(bell(n), [9, -8, 7, -6, 5, -4, 3, -2, 1]), 4000),
        "tall": (lambda n: bell(n).reshape(-1, 20).cumsum(0).astype("i2"), 4000),
        "channels": (lambda n: (walk(n // 4)[:, None] + letters(n).reshape(-1, 4)) * 3, 4000),
        "signed": (lambda n: _land(_reals(n).reshape(-1, 40)).astype("f4"), 2000),
        "doubles": (lambda n: _land(_reals(n).reshape(-1, 40) + 3), 2000),
        "widened": (lambda n: (_reals(n) + 3).astype("f4").astype("f8"), 1000),
        "halves": (lambda n: (walk(n) / 7).astype(">f2"), 1000),
        "table": (lambda n: _reals(50)[walk(n) % 50], 4000),
        "lookback": (lambda n: _reals(n)[np.arange(n) // 4 + draws(n, 4, 1)], 4000),
        "clock": (lambda n: np.arange(n) * 10**12 + bell(n), 1000),
        "long-decimals": (lambda n: (walk(n) + 1e13) / 1000, 1000),
        "sparse": (lambda n: np.where(draws(n, 500, 0), 0, walk(n)), 4000),
        "columns": (lambda n: np.stack([walk(n) / 100, walk(n) * 2.0**20], 1), 1000),
        "text": (lambda n: np.frombuffer(text(400), "S4")[draws(n, 100, 0)], 1000),
    }.items()
}

SAMPLES = {
    "stored": Sample(lambda count: noise(count) + b"\x89MIX", golden_count=100),
    "stored-array": Sample(lambda count: padded(1)),
    "flushed": Sample(flips, {"model": "coin:theta=0.7"}, write=in_flushed_blocks),
    "coin": named(flips, "coin:theta=0.7"),
    "mixture": named(flips, "mixture"),
    "two-part": named(flips, "two-part"),
    "switching": named(flips, "switching"),
    "restart": named(flips, "mixture:restart=10"),
    "uniform": named(letters, "uniform:size=5"),
    "categorical": named(letters, "categorical:weights=9+7+5+3+1"),
    "gaussian": named(bell, "gaussian:mean=0.5,scale=6"),
    "laplace": named(bell, "laplace:mean=0.5,scale=5"),
    "logistic": named(bell, "logistic:mean=0.5,scale=4"),
    "student-t": named(bell, "student-t:dof=3,mean=0.5,scale=5"),
    "blend": named(
        bell, "blend:components=(gaussian:mean=0,scale=6)+(laplace:mean=9,scale=99),weights=9+1"
    ),
    "kt": named(flips, "kt"),
    "markov": named(flips, "markov:order=5"),
    "markov-letters": named(letters, "markov:order=2,alphabet=5"),
    "nml": named(flips, "nml"),
    "ctw": named(flips, "ctw:depth=6"),
    "best-tree": named(flips, "best-tree:depth=6"),
    "programs": named(flips, "programs:max_bits=12", golden_count=100),
    "bytes": named(text, "bytes", small_count=40),
    "byte-predictor": named(text, "byte-predictor:level=1"),
    "geometric-mixture": named(
        letters, "geometric-mixture:models=(kt:alphabet=5)+(uniform:size=5)"
    ),
    **{
        f"level-{level}": Sample(archive, {"level": level}, small_count=90, golden_count=60_000)
        for level in range(1, 10)
    },
    "level-0": Sample(archive, {"level": 0}, small_count=90, golden_count=200_000),
    "fast-file": named(lambda count: text(50) * (count // 50) + text(260), "fast-file"),
    "fast-learned": named(text, "fast-file", small_count=40),
    "fast-matches": named(
        lambda count: b"\n".join(b"%d" % n for n in range(1900 + count)), "fast-file"
    ),
    "fast-sorted": named(lambda count: text(50) * (count // 50) + text(260), "fast-file.v1"),
    "byte-stream": Sample(lambda count: text(count) + b"\nend\n", write=flushed_by_lines),
    "far-copies": Sample(revised, write=in_two_blocks, small_count=40),
    "npy": named(npy, "file"),
    "wav": named(wav, "file"),
    "file-v1": named(npy, "file.v1", small_count=70),
    "fast-file-v1": named(npy, "fast-file.v1", small_count=70),
    "tree-npy": named(npy, "file", small_count=70),
    "tree-jpeg": named(wrapped("small.jpg"), "file"),
    "tree-deflate": named(wrapped("small.gz"), "file"),
    "tree-tensors": named(safetensors, "fast-file", small_count=160, golden_count=12_000),
    "tensor": named(weights, "tensor", golden_count=12_000),
    "tree-rows": named(wrapped("small.png"), "file"),
    "array-integers": named(walk, "array"),
    "array-field": named(lambda count: np.asfortranarray(surface(count) / 3), "array"),
    "array-decimals": named(lambda count: walk(count) / 100, "array"),
    "array-few-values": named(lambda count: (letters(count) / 7).astype(">f4"), "array"),
    "array-fill": named(with_fill, "array"),
    "array-sparse": named(lambda count: np.where(draws(count, 30, 0), 0, walk(count)), "array"),
    "array-repeats": named(lambda count: np.tile(draws(count // 4, 2**30, 1), 4), "array"),
    "array-structures": named(padded, "array"),
    "array-text": named(lambda count: np.frombuffer(text(4 * count), "S4"), "array"),
    "array-lossy": Sample(with_fill, {"max_error": 0.05}),
    "patch": patched(reworded, OLD_TEXT, {"model": "file"}, small_count=200, golden_count=9000),
    "fast-array": named(padded, "fast-array"),
    "fast-plane": named(lambda count: letters(count) // 4, "fast-array", small_count=416),
    "fast-lossy": Sample(with_fill, {"max_error": 0.05, "level": 0}),
    "fast-smooth": Sample(
        _dome, {"max_error": 0.01, "level": 0}, small_count=4200, golden_count=9000
    ),
    "masked-array": Sample(lambda count: masked(count, fill_value=-1, hard_mask=True)),
    "masked-lossy": Sample(masked, {"max_error": 0.3}),
    "array-relative": Sample(spread, {"relative_error": 0.01}),
    "array-contours": named(terraces, "array", small_count=2080, golden_count=8000),
    "array-wide-records": named(sensors, "array"),
    "array-smooth": Sample(dome, {"max_error": 0.2}, small_count=4160, golden_count=5000),
    "given-records": patched(lambda count: _readings(1), _readings(0), {"model": "fast-array"}),
}

# More ways through the same models, for which a small file is not enough.
LARGER = {
    "logits": named(letters, "categorical:logits=2+1.5+0+-1+-30"),
    "mixture-symbols": named(letters, "mixture:models=(kt:alphabet=5)+(uniform:size=5)"),
    "mixture-grid": named(
        lambda count: bell(count) / 10,
        "mixture:models=(gaussian:mean=0,scale=1,accuracy=0.1)+(gaussian:mean=0,scale=99,accuracy=0.1)",
    ),
    "uniform-wide": named(
        lambda count: draws(count // 10, 2**32, 0) << 20, f"uniform:size={3**35}"
    ),
    **{
        f"byte-predictor-{level}": named(
            archive, f"byte-predictor:level={level}", golden_count=3000
        )
        for level in range(2, 10)
    },
    "geometric-coins": named(flips, "geometric-mixture"),
    "geometric-bytes": named(
        archive, "geometric-mixture:models=byte-predictor+(kt:alphabet=256)", golden_count=9000
    ),
    "nml-coins": named(flips, "nml:coins=0.3+0.8"),
    **{
        f"array-{name}": named(make, "array", golden_count=4000)
        for name, make in {
            "clusters": lambda n: (draws(16, 2**32, 0) << 8)[draws(n, 16, 1)] + draws(n, 1024, 2),
            "lookback": lambda n: draws(n, 2**32, 0)[np.arange(n) // 4 + draws(n, 16, 1)],
            "growth": lambda n: (
                np.outer(2 ** draws(n // 40, 30, 0), 999 + draws(40, 9999, 1)) // 997
            ),
            "rows": lambda n: walk(n // 4).reshape(-1, 20)[draws(n // 20, n // 80, 0)],
            "interleaved": lambda n: np.stack([np.arange(n), letters(n)], 1).ravel(),
            "columns": lambda n: np.stack([walk(n), 3 * walk(n) + letters(n), letters(n) / 10], 1),
            "signs": lambda n: (surface(n) + 1) / 3 * (draws(n, 2, 0).reshape(-1, 20) * 2 - 1),
            "volume": lambda n: bell(n).reshape(10, -1, 20).cumsum(0).cumsum(1).cumsum(2),
            "flags": lambda n: draws(n, 9, 0) == 0,
        }.items()
    },
    **FAST,
    "fast-npy": named(npy, "fast-file", golden_count=4000),
    "fast-wav": named(wav, "fast-file", golden_count=4000),
    "patch-program": patched(
        lambda n: program(n, 48)[: n // 2] + program(n // 2)[::-1] + program(n, 48)[n // 2 :],
        OLD_PROGRAM,
        {"level": 0},
        golden_count=20_000,
    ),
    "patch-predictor": patched(reworded, OLD_TEXT, {"model": "kt:alphabet=256"}),
    "versions": Sample(versions, write=in_short_blocks, golden_count=90_000),
    "tree-wav": named(wav, "fast-file", golden_count=4000),
    "tree-arm64": named(
        lambda n: arm64_code(n) + noise(n // 20) + arm64_code(n), "file", golden_count=20_000
    ),
    "tree-photos": named(wrapped("photos.bin"), "file"),
    "tree-photos-9": named(wrapped("photos.bin"), "file:level=9"),
    "tree-encoders": named(wrapped("encoders.zip"), "file"),
    "tree-png": named(wrapped("interlaced.png"), "file"),
    "tree-bitmaps": named(wrapped("bitmaps"), "file"),
    "tree-fast-bitmaps": named(wrapped("bitmaps"), "fast-file"),
    "tree-pieces": Sample(wrapped("long.zlib"), write=partial(in_two_blocks, level=4)),
    "tensor-mixed": Sample(lambda n: surface(n).astype("f4").astype(weights(1).dtype)),
    "tensor-lossy": Sample(weights, {"max_error": 0.05, "level": 0}, golden_count=4000),
    "tensor-float8": Sample(partial(weights, name="float8_e4m3fn"), golden_count=4000),
    "tensor-powers": Sample(
        lambda n: np.ldexp(np.float32(1), walk(n) % 9 - 4).astype(
            weights(1, "float8_e8m0fnu").dtype
        )
    ),
    "given-tensors": patched(lambda count: _tuned(1), _tuned(0), {"level": 0}),
    "given-doubles": patched(lambda count: _drifted(900, 1), _drifted(900, 0)),
    "given-masked": patched(
        lambda count: masked(700) + letters(700).astype("f4") / 8, masked(700), {"max_error": 0.3}
    ),
    "given-predictor": patched(letters, letters(333), {"model": "markov:order=1,alphabet=5"}),
    "flushed-kinds": Sample(archive, write=flushed_by_lines, golden_count=30_000),
    "flushed-kt": Sample(text, {"model": "kt:alphabet=256"}, write=flushed_by_lines),
    "masked-nomask": Sample(lambda count: np.ma.array(letters(count).astype("i1"))),
    "masked-structures": Sample(masked_structures),
    "array-lossy-integers": Sample(walk, {"max_error": 3}),
    "array-relative-integers": Sample(lambda n: walk(n) ** 3, {"relative_error": 0.02}),
    "array-both-bounds": Sample(with_fill, {"max_error": 0.05, "relative_error": 0.01}),
    "array-scaled": named(lambda n: spread(n).astype("<f4").astype("<f8") / 9.81, "array"),
    "array-means": named(monthly_means, "array"),
    "array-surface": Sample(lambda n: holed(dome(n)), {"max_error": 0.01}, golden_count=8000),
    "array-enlarged": named(enlarged, "array", golden_count=8000),
}


class Halves:
    """A plug-in that sends each byte in two halves."""

    dtype, block_size = np.uint8, 100

    def code(self, channel, symbols):
        for place, byte in enumerate(symbols.tolist()):
            symbols[place] = channel.low_bits(byte >> 4, 4) << 4 | channel.low_bits(byte, 4)


# Blocks with the flag PLUG_IN. The reader must be given the model again.
PLUG_INS = {
    "plug-in": named(text, Halves(), golden_count=250),
    "plug-in-masked": named(lambda count: b"\x89MIX" + noise(count), Halves(), golden_count=50),
    "plug-in-array": named(lambda count: letters(count).reshape(2, -1), Halves(), golden_count=50),
}


def built_in_names():
    entries = distribution("mixcode").entry_points
    return sorted(entries.select(group="mixcode.models").names)


def restore(blob, **limits):
    """Decode bytes or an array, to something that compares bit for bit."""
    if given := mixcode.describe(blob).given:
        limits = {"given": REFERENCES.get(given.size)} | limits
    if mixcode.describe(blob).rows is not None:
        return comparable(mixcode.decompress_table(blob, **limits))
    if mixcode.describe(blob).shape is None:
        return mixcode.decompress(blob, **limits)
    return comparable(mixcode.decompress_array(blob, **limits))


def as_written(original):
    """With zeros in a structure's padding."""
    if not isinstance(original, np.ndarray) or not original.dtype.names:
        return original
    data = zero_padding(np.ma.getdata(original))
    if not np.ma.isMaskedArray(original):
        return data
    fill, hard = original.fill_value, original.hardmask
    return np.ma.array(data, mask=original.mask, fill_value=fill, hard_mask=hard)


def comparable(original):
    if isinstance(original, bytes):
        return original
    if hasattr(original, "schema"):
        return import_module("table_samples").spelled(original)
    data = np.asarray(original).tobytes()
    if np.ma.isMaskedArray(original):
        mask = b"nomask" if original.mask is np.ma.nomask else original.mask.tobytes()
        fill = np.asarray(original.fill_value)
        fields = [fill[name] for name in fill.dtype.names or ()] or [fill]
        data += mask + repr([original.hardmask, *(each.tolist() for each in fields)]).encode()
    return original.dtype, original.shape, data
