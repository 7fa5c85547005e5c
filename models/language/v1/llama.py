"""A checkpoint that is ready to run, and the digest that names it."""

import copy
import hashlib
import json
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from mixcode import compiled, lanes
from mixcode.models.language.v1 import checkpoint
from mixcode.models.language.v1.attention import Cache
from mixcode.models.language.v1.matrices import ROWS, padded
from mixcode.models.language.v1.network import Pass, Tensors, Weights

DIGEST_SIZE = 16  # hexadecimal digits
LONGEST_PROMPT, LONGEST_GUESS = 1024, 32  # tokens; bytes of a token


class Llama:
    prompt: tuple[int, ...] = ()  # tokens before each stretch

    def __init__(self, folder: Path, indexed: bool = True) -> None:
        config = json.loads((folder / "config.json").read_bytes())
        self.shape = checkpoint.read_shape(config)
        tensors = checkpoint.read_tensors(folder, indexed)
        if config.get("tie_word_embeddings"):
            tensors.pop("lm_head.weight", None)
        self.tokenizer = (folder / "tokenizer.json").read_text("utf-8")
        self.table = checkpoint.read_vocabulary(json.loads(self.tokenizer), self.shape.vocabulary)
        self.lengths = np.array(list(map(len, self.table)), np.int64)
        self._numbers = {text: number for number, text in reversed(list(enumerate(self.table)))}
        self.weights = compiled(Weights(self.shape, Tensors(tensors)))
        self.embeddings = tensors["embed_tokens.weight"]

        digest = hashlib.sha256(np.array([*self.shape[:-1], *self.shape[-1]], "<f8").tobytes())
        digest.update(self.lengths.astype("<i8").tobytes() + b"".join(self.table))
        for name in sorted(tensors):
            digest.update(f"{name} {tensors[name].dtype.str}".encode())
            digest.update(tensors[name].reshape(-1).view(np.uint8).data)
        self.digest = digest.hexdigest()[:DIGEST_SIZE]

    def prompted(self, text: bytes) -> "Llama":
        """A reader has no tokenizer, so each word is spelt by the longest tokens."""
        llama, most = copy.copy(self), min(LONGEST_PROMPT, self.shape.longest // 2)
        words = re.split(rb"(?= \S)", text)
        llama.prompt = tuple(token for word in words for token in self.greedily(word))[-most:]
        return llama if text else self

    def greedily(self, data: bytes) -> list[int]:
        tokens, start = [], 0
        while start < len(data):
            starts = (data[start : start + size] for size in range(LONGEST_GUESS, 0, -1))
            text = next(each for each in starts if each in self._numbers)
            tokens.append(self._numbers[text])
            start += len(text)
        return tokens


class Runner:
    """Runs up to `steps` positions of each of some streams at once, which its threads share."""

    def __init__(self, llama: Llama, streams: int, length: int, steps: int, threads: int) -> None:
        self._llama, shape = llama, llama.shape
        cache = compiled(Cache(shape, streams, length))
        self._share = padded(-(-streams // threads), max(ROWS // steps, 1))  # streams to a thread
        count = -(-streams // self._share)
        self._passes = [compiled(Pass(shape, cache, self._share * steps)) for _ in range(count)]
        self._logits = lanes.aligned((streams * steps, padded(shape.vocabulary)), np.float32)
        self._pool = ThreadPoolExecutor(max(count - 1, 1), "mixcode")  # starts them on demand

    def close(self) -> None:
        self._pool.shutdown()

    def logits(self, tokens: np.ndarray, position: int) -> NDArray[np.float32]:
        """`tokens` has a row for each stream, from `position` on. So has the result."""
        streams, steps = tokens.shape
        starts = range(self._share, streams, self._share)
        others = [self._pool.submit(self._run, tokens, position, each) for each in starts]
        self._run(tokens, position, 0)
        for other in others:
            other.result()
        return self._logits[: tokens.size].reshape(streams, steps, -1)

    def _run(self, tokens: np.ndarray, position: int, first: int) -> None:
        shape, own = self._llama.shape, tokens[first : first + self._share]
        known = np.where(own < shape.vocabulary, own, shape.first_token).ravel()
        buffer, embedded = self._passes[first // self._share], self._llama.embeddings[known]
        buffer.states[: own.size, : shape.width] = checkpoint.as_floats(embedded)
        streams, steps = np.divmod(np.arange(own.size), own.shape[1])
        logits = self._logits[first * own.shape[1] :]
        buffer.run(self._llama.weights, streams + first, steps + position, logits)
