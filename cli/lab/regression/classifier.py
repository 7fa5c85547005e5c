"""A two-part code for labels: a linear classifier's rounded weights, then the labels under it."""

import copy
from collections.abc import Iterator
from typing import Any

import numpy as np

import mixcode
from mixcode.models import Categorical, Laplace, Uniform
from mixcode.models.regression.v1.base import Standardiser
from mixcode.models.regression.v1.perceptron import Floats, Integers
from mixcode.plugin import pieces

_STEPS = 2.0 ** np.arange(2, -6, -1)  # to which the weights may be rounded
_SCALES = 2.0 ** np.arange(-4, 12)  # of their prior, in steps
_PENALTIES = 256, 64, 16, 4, 1, 0.25
_CELLS = 1 << 21  # of inputs and logits, in a fit or a call
_ITERATIONS = 150


class Classifier:
    def __init__(self, inputs: Floats, labels: Integers, classes: int) -> None:
        self.design = Standardiser(inputs).design(inputs).T.clip(-6, 6)
        self.rows = max(_CELLS // (self.design.shape[1] + classes), 1)
        self.step, self.weights = _shortest(self.design, labels, classes, self.rows)

    def start(self) -> "Classifier":
        return copy.copy(self)

    def code(self, channel: Any, labels: Integers) -> None:
        grids, scale = Uniform([len(_STEPS), len(_SCALES)]), np.argmin(_prior_bits(self.weights))
        step, scale = grids.code(channel, [self.step, scale], "model")
        weights = Laplace(0, _SCALES[scale]).code(channel, self.weights, "model") * _STEPS[step]
        for some in pieces(len(labels), self.rows):
            model = Categorical(logits=self.design[some] @ weights)
            labels[some] = model.code(channel, labels[some])


def _prior_bits(weights: Integers) -> list[float]:
    return [mixcode.measure(weights, Laplace(0, scale)).ideal_bits for scale in _SCALES]


def _shortest(design: Floats, labels: Any, classes: int, rows: int) -> tuple[int, Any]:
    """The step's number and the weights in steps, judged on a sample of `rows`."""
    sample = np.random.RandomState(0).permutation(len(labels))[:rows]
    share, design, labels = len(sample) / len(labels), design[sample], labels[sample]

    def bits(choice: tuple[int, Any]) -> float:
        step, weights = choice
        chances = _softmax(design @ weights * _STEPS[step])[np.arange(len(labels)), labels]
        return float(min(_prior_bits(weights)) - np.log2(chances + 1e-300).sum() / share)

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
