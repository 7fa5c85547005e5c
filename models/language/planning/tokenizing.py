"""Tokens for any bytes: the tokenizer's own wherever those spell the bytes exactly."""

import functools
import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mixcode.extras import needing
from mixcode.models.language.v1.llama import LONGEST_GUESS, Llama

with needing("language", "the model needs tokenizers"):
    import tokenizers

_INVALID, _VALID = r"[\udc80-\udcff]", r"[^\udc80-\udcff]{1,2000}"
# Invalid bytes, or a piece of text that ends, if it can, where no token is cut.
_PIECES = re.compile(rf"{_INVALID}+|{_VALID}(?:(?<=\S)(?= \S)|\Z|(?={_INVALID}))|{_VALID}")


def _faithful(part: Any) -> Any:
    """A tokenizer's description without whatever would change the text."""
    if isinstance(part, list):
        return [each for each in map(_faithful, part) if each is not None]
    if not isinstance(part, dict):
        return part
    if part.get("type") in ("Prepend", "Lowercase", "Strip", "NFC", "NFD", "NFKC", "NFKD"):
        return None
    plain = {"add_prefix_space": False, "prepend_scheme": "never"}
    return {key: plain.get(key, _faithful(value)) for key, value in part.items()}


@contextmanager
def _unless_refused() -> Iterator[None]:
    """The library refuses input by a ValueError, or before 1.0 by a bare Exception."""
    try:
        yield
    except Exception as error:
        if type(error) not in (Exception, ValueError):
            raise


class Tokenizer:
    def __init__(self, llama: Llama) -> None:
        described = json.loads(llama.tokenizer)
        described |= {key: _faithful(described.get(key)) for key in ("normalizer", "pre_tokenizer")}
        described |= dict.fromkeys(["post_processor", "truncation", "padding"])
        described["added_tokens"] = []
        self._table, self._greedily, self._library = llama.table, llama.greedily, None
        with _unless_refused():  # the table alone will do
            library = tokenizers.Tokenizer.from_str(json.dumps(described))
            self._library = library if hasattr(library, "encode") else library.compile()  # from 1.0

    def __call__(self, data: bytes) -> NDArray[np.int32]:
        pieces = _PIECES.findall(data.decode(errors="surrogateescape"))
        return np.array([token for piece in pieces for token in self._of_piece(piece)], np.int32)

    def _of_piece(self, piece: str) -> list[int]:
        """Where the tokenizer's miss the bytes, the halves are tried apart."""
        data = piece.encode(errors="surrogateescape")
        if "\udc80" <= piece[0] <= "\udcff" or not self._library:
            return self._greedily(data)
        tokens: list[int] = []
        with _unless_refused():  # as for a character that it has no token for
            tokens = [each for each in self._library.encode(piece).ids if self._table[each]]
        if b"".join(map(self._table.__getitem__, tokens)) == data:
            return tokens
        if len(piece) <= LONGEST_GUESS:
            return self._greedily(data)
        middle = max(piece.rfind(" ", 0, len(piece) // 2), len(piece) // 4)
        return self._of_piece(piece[:middle]) + self._of_piece(piece[middle:])


tokenizer_of = functools.lru_cache(1)(Tokenizer)
