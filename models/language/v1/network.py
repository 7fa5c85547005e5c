"""The forward pass of a Llama. No row's result depends on which others are run with it."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from mixcode import ArgumentError, compiled, lanes, native
from mixcode.models.language.v1.attention import Attention, Cache
from mixcode.models.language.v1.checkpoint import Shape, as_floats
from mixcode.models.language.v1.matrices import WIDTH, Activations, Matrix, gate, padded

_SLICE = 128  # rows of weights that are widened at once


class Tensors(dict[str, np.ndarray]):
    def tensor(self, name: str, *shape: int) -> np.ndarray:
        if name not in self or self[name].shape != shape:
            raise ArgumentError(f"it lacks a tensor {name} of shape {shape}")
        return self[name]

    def floats(self, stored: np.ndarray) -> Any:
        values = as_floats(stored)
        if not -np.inf < values.min() <= values.max() < np.inf:
            raise ArgumentError("its weights are not all finite")
        return values

    def gains(self, name: str, width: int) -> NDArray[np.float32]:
        return np.pad(self.floats(self.tensor(f"{name}.weight", width)), (0, padded(width) - width))

    def matrix(self, inputs: int, parts: dict[str, int], unit: int = 1) -> Any:
        """The named matrices one below another, each starting at a multiple of `unit`."""
        matrix = compiled(Matrix(sum(padded(each, unit) for each in parts.values()), inputs))
        first, buffer = 0, np.zeros(padded(inputs), np.int16)
        for name, outputs in parts.items():
            stored = self.tensor(f"{name}.weight", outputs, inputs)
            for start in range(0, outputs, _SLICE):
                matrix.fill(first + start, self.floats(stored[start : start + _SLICE]), buffer)
            if f"{name}.bias" in self:
                matrix.biases[first:][:outputs] = self.floats(self.tensor(f"{name}.bias", outputs))
            first += padded(outputs, unit)
        return matrix


@native(boundscheck=False)
class Layer:
    def __init__(self, shape: Shape, tensors: Tensors, number: int) -> None:
        name, width, inner = f"layers.{number}", shape.width, shape.inner
        queries, shared = shape.heads * shape.head, shape.shared_heads * shape.head
        sizes = {"q": queries, "k": shared, "v": shared}
        projections = {f"{name}.self_attn.{kind}_proj": size for kind, size in sizes.items()}
        self.attention_gains = tensors.gains(f"{name}.input_layernorm", width)
        self.project = tensors.matrix(width, projections)
        self.combine = tensors.matrix(queries, {f"{name}.self_attn.o_proj": width})
        self.feeding_gains = tensors.gains(f"{name}.post_attention_layernorm", width)
        both = {f"{name}.mlp.{each}_proj": inner for each in ("gate", "up")}
        self.widen = tensors.matrix(width, both, padded(1))
        self.narrow = tensors.matrix(inner, {f"{name}.mlp.down_proj": width})


@native(boundscheck=False)
class Weights:
    def __init__(self, shape: Shape, tensors: Tensors) -> None:
        self.layers = [Layer(shape, tensors, number) for number in range(shape.layers)]
        self.gains = tensors.gains("norm", shape.width)
        tensors.tensor("embed_tokens.weight", shape.vocabulary, shape.width)
        name = "lm_head" if "lm_head.weight" in tensors else "embed_tokens"
        self.output = tensors.matrix(shape.width, {name: shape.vocabulary})


@native(boundscheck=False)
class Pass:
    """One thread's buffer, for up to `rows` rows."""

    def __init__(self, shape: Shape, cache: Cache, rows: int) -> None:
        self.attention = Attention(shape, cache)
        self.width, self.inner, self.queries = shape.width, shape.inner, shape.heads * shape.head
        projected = (shape.heads + 2 * shape.shared_heads) * shape.head
        self.states = lanes.aligned((rows, padded(shape.width)), np.float32)
        widest = max(padded(projected), 2 * padded(shape.inner))
        self.work = lanes.aligned((rows, widest), np.float32)
        self.normal = lanes.aligned(padded(shape.width), np.float32)
        self.given = Activations(rows, max(shape.width, shape.inner, self.queries))
        self.epsilon, self.half = np.float32(shape.epsilon), padded(shape.inner)

    def run(self, weights: Weights, streams: Any, positions: Any, logits: Any) -> None:
        """From the embeddings in `states`. A stream's rows follow all of its earlier positions."""
        count = len(streams)
        for number in range(len(weights.layers)):
            layer = weights.layers[number]
            self._normalize(layer.attention_gains, count)
            layer.project.multiply(self.given, count, self.work, False)
            for row in range(count):
                self.attention.remember(self.work[row], streams[row], number, positions[row])
                self.attention.attend(self.work[row], streams[row], number, positions[row])
                self.given.put(row, self.work[row, : self.queries])
            layer.combine.multiply(self.given, count, self.states, True)
            self._normalize(layer.feeding_gains, count)
            layer.widen.multiply(self.given, count, self.work, False)
            for row in range(count):
                gate(self.work[row], self.half)
                self.given.put(row, self.work[row, : self.inner])
            layer.narrow.multiply(self.given, count, self.states, True)
        self._normalize(weights.gains, count)
        weights.output.multiply(self.given, count, logits, False)

    def _normalize(self, gains: Any, count: int) -> None:
        """Each row, by its root mean square. Its padding is zeros."""
        for row in range(count):
            values, squares = self.states[row], lanes.splat(np.float32(0), WIDTH)
            for at in range(0, len(gains), WIDTH):
                squares += lanes.load(values, at, WIDTH) * lanes.load(values, at, WIDTH)
            mean = lanes.total(squares) / np.float32(self.width)
            scale = np.float32(1) / lanes.sqrt(mean + self.epsilon)
            for at in range(0, len(gains), WIDTH):
                scaled = lanes.load(values, at, WIDTH) * scale
                lanes.store(self.normal, at, scaled * lanes.load(gains, at, WIDTH))
            self.given.put(row, self.normal[: self.width])
