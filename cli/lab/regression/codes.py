"""A column's codes. `Learner` takes it in a fixed shuffle, so that its order tells nothing."""

from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

import mixcode
from mixcode.cli.lab.messages import decoded_ledger
from mixcode.cli.lab.regression.data import Recipe, Regression
from mixcode.models import Learner, Network


def _shuffle(rows: int) -> NDArray[np.int64]:
    return np.random.RandomState(0).permutation(rows)  # NumPy never changes this generator


def _learner(inputs: NDArray[np.float64], recipe: Recipe) -> Learner:
    inputs = inputs[_shuffle(len(inputs))]
    return Learner(inputs, classes=len(recipe.labels)) if recipe.labels else Learner(inputs, 1)


def learn(data: Regression, blind: bool) -> mixcode.Ledger:
    """A `blind` learner sees no inputs."""
    model = _learner(data.inputs[:, :0] if blind else data.inputs, data.recipe)
    return decoded_ledger(data.steps[_shuffle(len(data.steps))], model)


def compress(data: Regression, network: Any) -> bytes:
    """The checked file of the fitted network's two-part code, or with None the prequential one."""
    steps = data.steps if network else data.steps[_shuffle(len(data.steps))]
    model = network or _learner(data.inputs, data.recipe)
    blob = mixcode.compress_array(steps, model, note=data.recipe.to_note())
    if (decompress(blob, data.inputs, data.recipe) != data.steps).any():
        raise mixcode.ModelError("the file did not decode to the column, and was not written")
    return blob


def decompress(blob: bytes, inputs: NDArray[np.float64], recipe: Recipe) -> NDArray[np.int64]:
    """The column's steps, by whichever of the two codes wrote them."""
    if not recipe.labels:
        with suppress(mixcode.MissingModelError):
            return mixcode.decompress_array(blob, model=Network(inputs))
    steps = mixcode.decompress_array(blob, model=_learner(inputs, recipe))
    return np.asarray(steps[np.argsort(_shuffle(len(inputs)))])
