"""A folder in Hugging Face's layout: its configuration, its tensors, and its tokens' bytes."""

import json
import math
import re
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from mixcode import ArgumentError, exact

_DTYPES = {"BF16": "<u2", "F16": "<f2", "F32": "<f4", "F64": "<f8"}
WHOLE, ANY_WEIGHTS = "model.safetensors", "model*.safetensors"
INDEX = "model.safetensors.index.json"
_PRINTABLE = [*range(33, 127), *range(161, 173), *range(174, 256)]
_OTHERS = [byte for byte in range(256) if byte not in _PRINTABLE]
_BYTE_LEVEL = {256 + place: byte for place, byte in enumerate(_OTHERS)}


class Shape(NamedTuple):
    layers: int
    width: int
    inner: int  # of the feed-forward layers
    heads: int
    shared_heads: int  # of keys and values
    head: int
    vocabulary: int
    longest: int  # context
    first_token: int
    epsilon: float
    frequencies: tuple[float, ...]


def read_shape(config: dict[str, Any]) -> Shape:
    kind, activation = config.get("model_type"), config.get("hidden_act", "silu")
    if kind != "llama":
        raise ArgumentError(f"its architecture is {config.get('architectures') or kind}, not Llama")
    if activation != "silu" or "quantization_config" in config:
        raise ArgumentError(f"it has {activation} in place of SiLU, or quantized weights")
    width, heads = config["hidden_size"], config["num_attention_heads"]
    head = config.get("head_dim") or width // heads
    shared = config.get("num_key_value_heads") or heads
    layers, inner = config["num_hidden_layers"], config["intermediate_size"]
    sizes: Any = layers, width, inner, heads, shared, head
    sizes += config["vocab_size"], config.get("max_position_embeddings", 2048)
    if not all(type(size) is int and size > 0 for size in sizes) or heads % shared or head % 2:
        raise ArgumentError("its sizes are impossible")
    first = config.get("bos_token_id") or 0
    epsilon = float(config.get("rms_norm_eps", 1e-6))
    first = first if 0 <= first < config["vocab_size"] else 0
    return Shape._make([*sizes, first, epsilon, _frequencies(config, head)])


def _frequencies(config: dict[str, Any], head: int) -> tuple[float, ...]:
    rope = config.get("rope_parameters") or config.get("rope_scaling") or {}
    kind = rope.get("rope_type") or rope.get("type") or "default"
    octaves = exact.log2(float(rope.get("rope_theta") or config.get("rope_theta") or 10000))
    plain = [exact.exp2(-octaves * index / head) for index in range(0, head, 2)]
    if kind in ("default", "dynamic"):  # which differ only past the longest context
        return tuple(plain)
    if kind == "linear":
        return tuple(each / rope["factor"] for each in plain)
    if kind != "llama3":
        raise ArgumentError(f"its rotary scaling, {kind}, is not supported")
    low, high = rope["low_freq_factor"], rope["high_freq_factor"]
    cycles = (each * rope["original_max_position_embeddings"] / math.tau for each in plain)
    kept = (min(max((each - low) / (high - low), 0.0), 1.0) for each in cycles)
    return tuple(f * (k + (1 - k) / rope["factor"]) for f, k in zip(plain, kept, strict=True))


def read_index(folder: Path) -> dict[str, str]:
    """Each tensor's shard, if there is an index. One beside a whole model is left over."""
    if (folder / WHOLE).exists() or not (folder / INDEX).exists():
        return {}
    index: dict[str, str] = json.loads((folder / INDEX).read_bytes())["weight_map"]
    for shard in index.values():
        if not re.fullmatch(r"[\w .+-]+\.safetensors", shard):
            raise ArgumentError(f"its index names {shard!r:.80}, not a safetensors file beside it")
    return index


def read_tensors(folder: Path, indexed: bool = True) -> dict[str, np.ndarray]:
    """Mapped, and as they are stored. NumPy has no bfloat16, so those are uint16."""
    tensors, index = {}, read_index(folder) if indexed else {}
    for path in sorted({folder / shard for shard in index.values()} or folder.glob(ANY_WEIGHTS)):
        if not path.exists():
            raise ArgumentError(f"its shard {path.name} is missing")
        data = np.asarray(np.memmap(path, np.uint8, "r"))
        start = 8 + int.from_bytes(data[:8].tobytes(), "little")
        for name, entry in json.loads(data[8:start][: 1 << 26].tobytes()).items():
            if name.endswith((".weight", ".bias")) and index.get(name, path.name) == path.name:
                if entry["dtype"] not in _DTYPES:
                    raise ArgumentError(f"its tensor {name} is of {entry['dtype']}, not floats")
                stored = data[start:][slice(*entry["data_offsets"])].view(_DTYPES[entry["dtype"]])
                tensors[name.removeprefix("model.")] = stored.reshape(entry["shape"])
    if not tensors:
        raise ArgumentError("it has no model.safetensors; other formats are not read")
    return tensors


def as_floats(stored: np.ndarray) -> Any:
    if stored.dtype.kind == "u":
        return np.left_shift(stored, 16, dtype=np.uint32).view(np.float32)
    return stored.astype(np.float32)


def read_vocabulary(tokenizer: dict[str, Any], size: int) -> list[bytes]:
    """The table from tokens to bytes, which is all that a reader needs of a tokenizer. A token
    that stands for no text is empty. After the model's own come all 256 bytes."""
    vocabulary = tokenizer["model"]["vocab"]
    if isinstance(vocabulary, list):  # a unigram model's, with scores
        vocabulary = {text: number for number, (text, _) in enumerate(vocabulary)}
    byte_level = "ByteLevel" in repr([tokenizer.get("decoder"), tokenizer.get("pre_tokenizer")])
    table = [b""] * size
    for text, number in vocabulary.items():
        if not 0 <= number < size:
            raise ArgumentError("its tokenizer has more tokens than its weights")
        table[number] = _spelling(text, byte_level)
    for added in tokenizer.get("added_tokens") or ():
        if 0 <= added["id"] < size:
            table[added["id"]] = b"" if added.get("special") else added["content"].encode()
    return table + [bytes([byte]) for byte in range(256)]


def _spelling(text: str, byte_level: bool) -> bytes:
    if byte_level:
        return text.translate(_BYTE_LEVEL).encode("latin-1", "ignore")
    if byte := re.fullmatch("<0x([0-9A-F]{2})>", text):
        return bytes.fromhex(byte[1])
    return text.replace("▁", " ").encode(errors="ignore")
