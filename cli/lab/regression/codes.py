"""A column's codes. `Learner` takes it in a fixed shuffle, so that its order tells nothing."""

from contextlib import suppress
from typing import Any

import numpy as np

import mixcode
from mixcode.cli.lab.messages import decoded_ledger
from mixcode.cli.lab.regression.data import Recipe, Regression
from mixcode.models import Learner, Network
from mixcode.models.regression.v1.perceptron import Floats, Integers


def _learner(inputs: Floats, recipe: Recipe) -> tuple[Learner, Integers]:
    """Gives the order in which it takes the rows too."""
    order = np.random.RandomState(0).permutation(len(inputs))  # NumPy never changes this generator
    classes = len(recipe.labels) or None
    return Learner(inputs[order], None if classes else 1, classes=classes), order


def learn(data: Regression, blind: bool) -> mixcode.Ledger:
    """A `blind` learner sees no inputs."""
    model, order = _learner(data.inputs[:, :0] if blind else data.inputs, data.recipe)
    return decoded_ledger(data.steps[order], model)


def compress(data: Regression, network: Any) -> bytes:
    """The checked file of the fitted network's two-part code, or with None the prequential one."""
    model, order = (network, slice(None)) if network else _learner(data.inputs, data.recipe)
    blob = mixcode.compress_array(data.steps[order], model, note=data.recipe.to_note())
    if (decompress(blob, data.inputs, data.recipe) != data.steps).any():
        raise mixcode.ModelError("the file did not decode to the column, and was not written")
    return blob


def decompress(blob: bytes, inputs: Floats, recipe: Recipe) -> Integers:
    """The column's steps, by whichever of the two codes wrote them."""
    if not recipe.labels:
        with suppress(mixcode.MissingModelError):
            return mixcode.decompress_array(blob, model=Network(inputs))
    model, order = _learner(inputs, recipe)
    return np.asarray(mixcode.decompress_array(blob, model=model)[order.argsort()])
