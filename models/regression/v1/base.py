"""What the regression codes share: the grid of the targets, and the digest of the inputs."""

import copy
import hashlib
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from mixcode import ArgumentError, Channel
from mixcode.grid import checked_accuracy, from_steps, to_steps
from mixcode.models.regression.v1.perceptron import Floats, Integers
from mixcode.models.regression.v1.units import MAX_STEPS, Standardiser, input_matrix
from mixcode.plugin import default_fenv

MAX_ROWS = 1_000_000


class RegressionCode:
    """A code for one target a row, on a grid of `accuracy`, given inputs that both sides know."""

    most_inputs = 2_000
    takes_images = False

    @default_fenv
    def __init__(self, inputs: ArrayLike, accuracy: float = 1) -> None:
        self.inputs = input_matrix(inputs, self.takes_images)
        self.inputs.flags.writeable = False
        if len(self.inputs) > MAX_ROWS or self.inputs.shape[1] > self.most_inputs:
            raise ArgumentError(
                f"inputs shaped {self.inputs.shape} are over the limit of "
                f"{MAX_ROWS:,} rows of {self.most_inputs:,}"
            )
        self.accuracy = checked_accuracy(accuracy)
        self.standardiser = Standardiser(self.inputs, inputs)

    @cached_property
    @default_fenv
    def design(self) -> Floats:
        return self.standardiser.design(self.inputs)

    def start(self) -> Self:
        return copy.copy(self)  # coding changes nothing, so the inputs can be shared

    def settings(self) -> None:
        """A file cannot rebuild this model: its reader has to bring the inputs."""

    @default_fenv
    def side_data(self) -> bytes:
        digest = hashlib.sha256(self.inputs.astype("<f8", copy=False).reshape(-1).data)
        settings = f"{self.inputs.shape} {float(self.accuracy)} {self._format()}"
        return digest.digest() + settings.encode()

    def code(self, channel: Channel, symbols: Floats) -> None:
        self._check_count(symbols)
        if not len(symbols):
            return
        steps = np.zeros(len(symbols), np.int64) if channel.reading else self._steps(symbols)
        self._code_steps(channel, steps)
        if channel.reading:
            symbols[:] = from_steps(steps, self.accuracy)

    def _format(self) -> str:
        """Names the message's layout; models that share it read each other's files."""
        raise NotImplementedError

    def _code_steps(self, channel: Channel, steps: Integers) -> None:
        raise NotImplementedError

    def _check_count(self, targets: Floats) -> None:
        if targets.shape != (len(self.inputs),):
            raise ArgumentError(
                f"{len(self.inputs)} rows of inputs need as many targets, not {targets.shape}"
            )

    def _steps(self, targets: Floats) -> Integers:
        steps: Integers = to_steps(targets, self.accuracy)
        if np.abs(steps).max() > MAX_STEPS:
            raise ArgumentError("a target is more than 2**53 times the accuracy")
        return steps
