"""The table from tokens to bytes, which is all that a reader needs of a tokenizer."""

import re
from typing import Any

from mixcode import ArgumentError

_PRINTABLE = [*range(33, 127), *range(161, 173), *range(174, 256)]
_OTHERS = [byte for byte in range(256) if byte not in _PRINTABLE]
_BYTE_LEVEL = {256 + place: byte for place, byte in enumerate(_OTHERS)}


def read_vocabulary(tokenizer: dict[str, Any], size: int) -> list[bytes]:
    """A token that stands for no text is empty. After the model's own come all 256 bytes."""
    vocabulary = tokenizer["model"]["vocab"]
    if isinstance(vocabulary, list):  # a unigram model's, with scores
        vocabulary = {text: number for number, (text, _) in enumerate(vocabulary)}
    byte_level = "ByteLevel" in repr([tokenizer.get("decoder"), tokenizer.get("pre_tokenizer")])
    table = [b""] * size
    for text, number in vocabulary.items():
        if not 0 <= number < size:
            raise ArgumentError("its tokenizer has more tokens than its weights")
        table[number] = _by_bytes(text) if byte_level else _by_characters(text)
    for added in tokenizer.get("added_tokens") or ():
        if 0 <= added["id"] < size:
            table[added["id"]] = b"" if added.get("special") else added["content"].encode()
    return table + [bytes([byte]) for byte in range(256)]


def _by_bytes(text: str) -> bytes:
    return text.translate(_BYTE_LEVEL).encode("latin-1", "ignore")


def _by_characters(text: str) -> bytes:
    if byte := re.fullmatch("<0x([0-9A-F]{2})>", text):
        return bytes.fromhex(byte[1])
    return text.replace("▁", " ").encode(errors="ignore")
