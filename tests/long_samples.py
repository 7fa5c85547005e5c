"""Long inputs that compress to little, for the limits and full tables that short ones never reach.

Like those of `samples`, they come from exact arithmetic alone. Never change one.
"""

import struct
from dataclasses import dataclass

import numpy as np
from samples import bell, draws, letters, noise, text, walk

BYTE_BLOCK = 1 << 25  # after which the byte model starts afresh
PART = 3 << 19  # the values that the array model takes at a time


def log(lines):
    """Counters keep making new contexts, which cost few bits; the second half comes back to all."""
    numbers = [*range(lines // 2), *range(lines // 2, 0, -1)]
    names = text(4000).split()
    return b"".join(b"%d %s %x;\n" % (n, names[n % 61], 3 * n) for n in numbers)


def calls(count, start):
    """x86 code at `start` that calls a few functions, some as far away as the filter reaches."""
    targets = start + np.array([64, 4096, 1 << 20, -(1 << 23), 1 << 24, -(1 << 24), 1 << 25])
    offsets = targets[draws(count, len(targets), "far")] - start - 8 * np.arange(count)
    return b"".join(b"\x48\x89\xc7\xe8" + struct.pack("<i", offset) for offset in offsets)


def far_apart():
    """Repeats, code and text at the far end of the byte model's block, and on across that end."""
    head = text(6000) + noise(300)
    tail = calls(5000, BYTE_BLOCK - 50_000) + head + log(2000)
    return head.ljust(BYTE_BLOCK - 50_000, b"\0") + tail


def many_kinds():
    """A stretch for each plan that a block can have, and then the first kind again."""
    size = 5 << 14
    lines = np.arange(size // 8).tolist()
    tables = [
        b"".join(mark.join([b"%d" % n, b"red", b"%d" % (n % 7), b"ok\n"]) for n in lines)
        for mark in (b",", b";", b"\t")
    ]
    records = [
        b"".join(struct.pack("<IH", n, 513).ljust(width, b"\xc8") for n in lines)
        for width in (11, 19)
    ]
    code = b"".join(b"\x48\x89\xc7\xe8" + struct.pack("<i", -8 * n) for n in lines)
    prose = b"".join(b"this is line %d of the text\n" % n for n in lines)
    first = [tables[0], records[0], tables[1], code, tables[2], records[1], prose]
    kinds = b"".join(kind[:size] for kind in first)
    return kinds + bytes(range(256)) * 9 + noise(3001) + log(3000) + noise(3001)


def rare(count, one_in):
    return (draws(count, one_in, "rare") == 0).astype(np.uint8)


def halves(shape, dtype):
    """Zeros, then ones: a reader that cuts the array elsewhere gets other values."""
    array = np.zeros(shape, dtype)
    array.reshape(-1).view(np.uint8)[array.nbytes // 2 :] = 1
    return array


def bowl(*shape):
    """A smooth surface in whole numbers."""
    axes = np.indices(shape)
    return sum((axis - 9) ** 2 * (n + 2) for n, axis in enumerate(axes)) + axes[0] * axes[-1]


def grainy(*shape):
    smooth = bowl(*shape)
    return smooth + draws(smooth.size, 3, "grain").reshape(shape)


def slips(count, period, labels):
    """A cycle of labels in which one now and then is wrong."""
    cycle = np.resize(draws(period, labels, "cycle"), count)
    return np.where(rare(count, 1500), draws(count, labels, "slip"), cycle).astype("<i2")


def shuffled_phrases(count):
    """Labels in phrases that recur in any order, which makes very many contexts."""
    phrases = draws(64 * 40, 200, "phrases").reshape(64, 40) * 7919 % 251
    return phrases[draws(count // 40, 64, "order")].ravel().astype("u1")


def chain(count, labels):
    """Each label mostly follows from the two before it."""
    following, series = draws(labels**2, labels, "chain").reshape(labels, labels), [0, 1]
    for slip, other in zip(rare(count, 5), draws(count, labels, "other"), strict=True):
        series.append(other if slip else following[series[-2], series[-1]])
    return np.array(series) ** 3


def eight_kinds():
    """Plain binary data after the other kinds takes the last plan that a block can have."""
    words = [noise(400)[n : n + 3 + n % 11] for n in range(0, 390, 13)]
    picks = draws(6000, len(words), "binary")
    return many_kinds()[: 35 << 14] + b"\0\0\0".join(words[n] for n in picks)


def linked_columns(rows, columns):
    """Each field follows the one that came eight before it."""
    table = np.zeros(rows, [(f"f{n}", "<i4") for n in range(columns)])
    for n in range(columns):
        table[f"f{n}"] = 3 * table[f"f{n - 8}"] + letters(rows) if n >= 8 else draws(rows, 99, n)
    return table


def every_listed_dtype():
    codes = "|b1 |u1 |i1 <u2 <i2 <u4 <i4 <u8 <i8 <f2 <f4 <f8 <c8 <c16 <M8[ns] >m8[s] >U2 |V3"
    table = np.zeros(70, [(f"f{n}", code) for n, code in enumerate(codes.split())])
    for name in table.dtype.names[:-1]:
        table[name] = letters(70)
    return table


def odd_structure():
    """A title, a nested structure, an array of them, fields that overlap and a gap at the end."""
    inner = np.dtype([("x", "u1"), ("y", "<i2")])
    fields = {
        "names": ["late", "nested", "several", "over"],
        "formats": ["<u2", inner, (inner, (2,)), "u1"],
        "offsets": [12, 0, 4, 13],
        "titles": ["Ω", None, None, None],
        "itemsize": 16,
    }
    return np.frombuffer(letters(16 * 50).astype("u1").tobytes(), np.dtype(fields))


def every_size(count, dtype):
    """Both signs and a wide range of exponents, with values that are not finite."""
    reach = np.finfo(dtype).maxexp - 12
    values = np.ldexp(draws(count, 2000, "digits") - 999.0, draws(count, 2 * reach, 0) - reach)
    values[:3] = np.nan, np.inf, -np.inf
    return values.astype(dtype)


def with_spikes(count):
    return np.where(rare(count, 100), draws(count, 2**30, "spike"), bell(count))


def rough_steps(count):
    return walk(count).astype(np.int64) * 1000 + rare(count, 20) * 7


def npy_file(array):
    """NumPy's own header may change with its version."""
    order = array.flags.f_contiguous and array.ndim > 1
    header = f"{{'descr': '{array.dtype.str}', 'fortran_order': {order}, 'shape': {array.shape}}}\n"
    return b"\x93NUMPY\1\0" + struct.pack("<H", len(header)) + header.encode() + array.tobytes("A")


def wav_24(count):
    """With a chunk after the samples."""
    samples = np.stack([walk(count) * 99, -walk(count)], 1).astype("<i4")
    frames = samples.view(np.uint8).reshape(-1, 4)[:, :3].tobytes()
    form = struct.pack("<IHHIIHH", 16, 1, 2, 8000, 48000, 6, 24)
    body = b"WAVEfmt " + form + b"data" + struct.pack("<I", len(frames)) + frames + text(200)
    return b"RIFF" + struct.pack("<I", len(body)) + body


@dataclass(frozen=True)
class Case:
    make: object  # gives the original: bytes, an array, or a list of those
    write: object  # from the original to the file
    read: object  # from the file to the original
    suffix: str = ".mix"
    lossy: bool = False
