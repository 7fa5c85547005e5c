"""A two-part code for labels: a linear classifier's rounded weights, then the labels under it."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

import mixcode
from mixcode.models import Categorical, Laplace, Uniform
from mixcode.models.regression.v1.units import Standardiser

_STEPS = 2.0 ** np.arange(2, -6, -1)  # to which the weights may be rounded
_SCALES = 2.0 ** np.arange(-4, 12)  # of their prior, in steps
_PENALTIES = 256, 64, 16, 4, 1, 0.25
_CELLS = 1 << 21  # of inputs and logits, in a fit or a call
_ITERATIONS = 150

Floats = NDArray[np.float64]


def two_part_bits(inputs: Floats, labels: NDArray[np.int64], classes: int) -> tuple[float, int]:
    """The bits of the model, and those of the whole message, which has been decoded."""
    design = Standardiser(inputs).design(inputs).T.clip(-6, 6)
    rows = max(_CELLS // (design.shape[1] + classes), 1)
    step, weights = _shortest(design, labels, classes, rows)
    scale, model_bits = _prior(weights)
    slices = [slice(start, start + rows) for start in range(0, len(labels), rows)]

    encoder = mixcode.Encoder()
    encoder.write([step, scale], Uniform([len(_STEPS), len(_SCALES)]))
    encoder.write(weights, Laplace(0, _SCALES[scale]))
    for some in slices:
        encoder.write(labels[some], _classifier(design[some], weights * _STEPS[step]))

    decoder = mixcode.Decoder(message := encoder.finish())
    step, scale = decoder.read(Uniform([len(_STEPS), len(_SCALES)]), 2)
    sent = decoder.read(Laplace(0, _SCALES[scale]), weights.shape) * _STEPS[step]
    read = [decoder.read(_classifier(design[some], sent), len(design[some])) for some in slices]
    if not np.array_equal(np.concatenate(read), labels):
        raise mixcode.ModelError("the message did not decode to the labels")
    return model_bits, len(message)


def _classifier(design: Floats, weights: Floats) -> Categorical:
    return Categorical(logits=design @ weights)


def _prior(weights: NDArray[np.int64]) -> tuple[int, float]:
    """The best scale's number, and the model's bits under it."""
    bits = [mixcode.measure(weights, Laplace(0, scale)).ideal_bits for scale in _SCALES]
    return int(np.argmin(bits)), min(bits) + math.log2(len(_STEPS) * len(_SCALES))


def _shortest(design: Floats, labels: Any, classes: int, rows: int) -> tuple[int, Any]:
    """The step's number and the weights in steps, judged on a sample of `rows`."""
    sample = np.random.RandomState(0).permutation(len(labels))[:rows]
    share, design, labels = len(sample) / len(labels), design[sample], labels[sample]

    def bits(choice: tuple[int, Any]) -> float:
        step, weights = choice
        chances = _softmax(design @ weights * _STEPS[step])[np.arange(len(labels)), labels]
        return float(_prior(weights)[1] - np.log2(chances + 1e-300).sum() / share)

    choices = (
        (number, np.rint(weights / step).astype(np.int64))
        for weights in _lasso_path(design, np.eye(classes)[labels])
        for number, step in enumerate(_STEPS)
    )
    return min(choices, key=bits)


def _softmax(logits: Floats) -> Floats:
    odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    return np.asarray(odds / odds.sum(axis=1, keepdims=True))


def _lasso_path(design: Floats, truths: Floats) -> Iterator[Floats]:
    """By accelerated proximal gradient steps, each penalty starting from the last one's weights."""
    rate = 2 / np.linalg.norm(design, 2) ** 2
    weights = np.zeros((design.shape[1], truths.shape[1]))
    for penalty in _PENALTIES:
        ahead = weights
        for iteration in range(_ITERATIONS):
            moved = ahead - rate * (design.T @ (_softmax(design @ ahead) - truths))
            shrunk = moved - moved.clip(-rate * penalty, rate * penalty)
            ahead, weights = shrunk + (shrunk - weights) * iteration / (iteration + 3), shrunk
        yield weights
