"""Small inputs that between them take every way through the byte and array models."""

import io
import json
import struct
import zlib
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from mixcode.plugin import Leaf, Strings

_DTYPES = "? i1 u1 i2 u2 i4 u4 i8 u8 f2 f4 f8 c8 c16 >i4 >f8 M8[s] m8[ns] S5 U3 V3 u1,f4"


def draws(below: int, *shape: int) -> NDArray[np.int64]:
    """The same on every call, and under every NumPy."""
    return np.random.RandomState(below % 2**31).randint(0, below, shape, np.int64)


def text(size: int) -> bytes:
    words = [bytes(word.tolist()) for word in 97 + draws(26, 200, 5)]
    return b" ".join(words[number] for number in draws(200, size // 6))


def calls(count: int) -> bytes:
    targets = 64 * draws(20, count) - 8 * np.arange(count)
    return b"".join(struct.pack("<4si", b"\x48\x89\xc7\xe8", target) for target in targets)


def files() -> Iterator[bytes]:
    """One of each kind, one of several kinds, and one so short that it is not surveyed."""
    noise = bytes(draws(256, 40_000).tolist())
    rows = (f"{row},{value / 8},item{value % 7}\n" for row, value in enumerate(draws(999, 2000)))
    kinds = [
        text(40_000),
        text(10_000).decode().encode("utf-16-le"),
        "".join(rows).encode(),
        b"\n".join(bytes(b"ACGT"[base] for base in line) for line in draws(4, 400, 60)),
        calls(4000),
        (draws(3, 2000, 6) + np.arange(2000)[:, None] * np.arange(6)).astype("<u2").tobytes(),
        (draws(41, 12_000) - 20).cumsum().astype("<i2").tobytes(),
        (draws(256, 20_000) & draws(255, 20_000) & 0x9F).astype(np.uint8).tobytes(),
    ]
    yield from kinds
    yield b"".join([noise, *kinds, noise, bytes(40_000)])
    yield text(60)
    np.save(file := io.BytesIO(), field(40, 50))
    yield file.getvalue()


def leaves(count: int) -> list[Leaf]:
    """A table's columns, of each form and with each kind of dependence."""
    few, many = draws(30, count), draws(10**6, count)
    numbers = few, few // 4, draws(7, count) + few, many, many + few, few.cumsum(), many / 100
    floats = np.sqrt(many), np.sqrt(few).astype(np.float32), np.sqrt(many).round(2)
    patterns = b"%d", b"%07d", b"a%xz", b"\n\0\x1f%xz" + text(20)
    strings = [np.array([p % n for n in each], object) for p in patterns for each in (few, many)]
    return [_leaf(column) for column in (*numbers, *floats, *strings)]


def _leaf(column: np.ndarray) -> Leaf:
    numbers = {value: number for number, value in enumerate(dict.fromkeys(column.tolist()), 1)}
    codes = np.array([numbers[value] for value in column.tolist()], np.int32)
    if column.dtype != object:
        return Leaf(np.array(list(numbers), column.dtype), codes)
    offsets = np.cumsum([0, *map(len, numbers)])
    return Leaf(Strings(offsets, np.frombuffer(bytearray().join(numbers), np.uint8)), codes)


def write_checkpoint(folder: Path) -> Path:
    """The least Llama, whose every size is 2 and every weight 0."""
    sizes = "hidden_size", "intermediate_size", "vocab_size"
    config = {"model_type": "llama", "num_hidden_layers": 1, "num_attention_heads": 1}
    matrices = [f"self_attn.{each}_proj" for each in "qkvo"]
    matrices += (f"mlp.{each}_proj" for each in ("gate", "up", "down"))
    shapes = {f"layers.0.{name}": [2, 2] for name in matrices}
    shapes |= {"embed_tokens": [2, 2], "norm": [2]}
    shapes |= {f"layers.0.{name}_layernorm": [2] for name in ("input", "post_attention")}
    entries = {
        f"{name}.weight": {"dtype": "F32", "shape": shape, "data_offsets": [0, 8 * len(shape)]}
        for name, shape in shapes.items()
    }
    head = json.dumps(entries).encode()
    (folder / "model.safetensors").write_bytes(len(head).to_bytes(8, "little") + head + bytes(16))
    (folder / "config.json").write_text(json.dumps(config | dict.fromkeys(sizes, 2)))
    (folder / "tokenizer.json").write_text(json.dumps({"model": {"vocab": {"a": 0, "b": 1}}}))
    return folder


def field(*shape: int) -> NDArray[np.float64]:
    """Smooth, with noise in every bit."""
    waves = np.sin(np.indices(shape) / 7 + 1).sum(axis=0)
    return np.asarray(40 * waves + draws(10**9, *shape) / 10**9)


def arrays_of_each_dtype() -> Iterator[np.ndarray]:
    for dtype in _DTYPES.split():
        for shape in (3,), (3000,), (50, 60), (12, 14, 16), (5, 6, 7, 8):
            values = field(*shape) + 128
            whole = np.dtype(dtype).kind not in "fc"
            yield (values.astype(np.int64) if whole else values).astype(dtype)


def arrays_of_each_structure() -> Iterator[np.ndarray]:
    count = 6000
    smooth, walk = field(60, 100), (draws(9, count) - 4).cumsum()
    for dtype in np.float32, np.float64:
        floats = [
            walk / 100,
            walk * 0.37 + 1 / 3,
            draws(5, count) / 7,
            draws(600, count) ** 0.5,
            np.where(draws(4, 60, 100), smooth, -9999.0),
            np.where(draws(4, 60, 100), smooth, np.nan),
            np.exp(smooth / 4),
            (smooth + 100) * (2 * draws(2, 60, 100) - 1),
            draws(10**9, count) / 10**9 - 0.5,
            smooth.astype(np.float16),
            smooth[draws(15, 60)],
            np.stack([walk, 3 * walk + draws(3, count), draws(5, count) / 10], axis=1),
        ]
        yield from (values.astype(dtype) for values in floats)
    yield np.where(draws(30, count), 0, walk)
    yield np.tile(draws(2**30, count // 4), 4)
    yield draws(2**32, count)[np.arange(count) // 4 + draws(16, count)]
    yield (draws(2**32, 16) << 8)[draws(16, count)] + draws(1024, count)
    yield np.outer(2 ** draws(30, count // 40), 999 + draws(9999, 40)) // 997
    yield np.stack([np.arange(count), draws(5, count)], axis=1).ravel()
    yield draws(2**62, count)
    yield np.kron(draws(6, 10, 10), np.ones((8, 8), np.int64))
    yield draws(9, count) == 0
    yield np.zeros(count)
    yield np.rint(smooth / 24)  # contours
    yield np.sqrt(999 + (np.indices((100, 120)) ** 2).sum(axis=0))  # near a cubic surface
    yield np.frombuffer(text(6 * count)[: 4 * count], "S4")
    yield np.frombuffer(text(600)[:480], "S24")[draws(20, count)]
    yield field(500, 600).astype(np.float32)  # enough to be surveyed by samples


def long_arrays() -> Iterator[np.ndarray]:
    """For what level 0 does only with many values, or only at one width."""
    count = 40_000
    for dtype in np.float32, np.float64:
        smooth = field(200, count // 200).astype(dtype)
        yield np.maximum(smooth, -40)  # with a value that is much repeated
        yield smooth.ravel()[np.arange(count) // 6 + draws(8, count)]
    yield np.arange(count) * 10**12 + draws(9, count)
    yield np.hypot(*np.indices((200, 200)) + 200)  # a surface, under a bound


def wrapped_files() -> Iterator[bytes]:
    header = b'{"a": {"dtype": "U8", "shape": [9999], "data_offsets": [0, 9999]}}'
    yield len(header).to_bytes(8, "little") + header + draws(9, 9999).astype("u1").tobytes()
    yield zlib.compress(text(3000))
    yield bytes.fromhex("c0035fd6 600240f9 e00313aa") * 2000  # ARM64
    # A JPEG of one row of grey blocks, each of which takes two zero bits.
    tables = b"".join(b"\xff\xc4\0\x14" + bytes([kind, 1]) + bytes(16) for kind in (0, 16))
    frame, scan = b"\xff\xc0\0\x0b\x08\0\x08\x08\0\1\1\x11\0", b"\xff\xda\0\x08\1\1\0\0\x3f\0"
    yield b"\xff\xd8" + frame + tables + scan + bytes(64) + b"\xff\xd9"
    pixels = (field(160, 160, 3) + 128).astype(np.uint8).tobytes()
    yield b"P6\n160 160\n255\n" + pixels
    words = b"/Width 159/Height 160/BitsPerComponent 8/Predictor 15>>stream\n"
    yield words + zlib.compress(pixels[: 160 * (3 * 159 + 1)])
