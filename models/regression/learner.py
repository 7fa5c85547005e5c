"""The prequential network code, which sends no weights."""

from collections.abc import Sequence
from itertools import pairwise
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mixcode import ArgumentError, Channel, compiled
from mixcode.models.regression.planning.survey import choose_scaling, find_picture
from mixcode.models.regression.v1.base import RegressionCode, TargetScaling
from mixcode.models.regression.v1.learning.inputs import Picture, rows_of
from mixcode.models.regression.v1.learning.labels import Labels
from mixcode.models.regression.v1.learning.training import DEFAULT_MEMBERS, Trainer, members_of
from mixcode.models.regression.v1.learning.values import MAX_LINEAR, Values
from mixcode.models.regression.v1.perceptron import Integers
from mixcode.plugin import pieces

MAX_CLASSES = 10_000
MAX_WEIGHTS = 1 << 24

_SLICE_WORK = 1 << 25  # weights times rows, in one compiled call


class Learner(RegressionCode):
    """Codes a label from 0 to `classes - 1`, or a value to `accuracy`, for each row of `inputs`.

    Both sides train the same networks on the rows so far, and code the next row with them. `hidden`
    has their layers' widths; by default the code switches between several shapes.
    """

    most_inputs = 20_000
    takes_images = True

    def __init__(
        self,
        inputs: ArrayLike,
        accuracy: float | None = None,
        *,
        classes: int | None = None,
        hidden: Sequence[int] | None = None,
    ) -> None:
        if (classes is None) == (accuracy is None):
            raise ArgumentError("give classes for labels, or an accuracy for values, such as 1")
        countable = isinstance(classes, Integral) and 0 < classes <= MAX_CLASSES
        if classes is not None and not countable:
            raise ArgumentError(f"classes must be from 1 to {MAX_CLASSES:,}, not {classes!r}")
        super().__init__(inputs, 1 if accuracy is None else accuracy)
        self.alphabet = self.classes = None if classes is None else int(classes)
        self._members = DEFAULT_MEMBERS if hidden is None else members_of(self._checked(hidden))

    def _checked(self, hidden: Any) -> tuple[int, ...]:
        widths: Any = tuple(hidden) if np.iterable(hidden) else (hidden,)
        if not all(isinstance(each, Integral) and int(each) > 0 for each in widths):
            raise ArgumentError(f"hidden must hold widths, such as (64, 32), not {hidden!r}")
        if self._weights(widths) > MAX_WEIGHTS:
            raise ArgumentError(f"a network may have {MAX_WEIGHTS:,} weights")
        return tuple(map(int, widths))

    def _weights(self, hidden: Sequence[int]) -> int:
        sizes = self.inputs.shape[1], *hidden, self.classes or 2
        return sum((inputs + 16) * (units + 16) for inputs, units in pairwise(sizes))

    def _format(self) -> str:
        return f"learner {self.classes} {[each.hidden for each in self._members]}"

    def _code_steps(self, channel: Channel, steps: Integers) -> None:
        scaling, nets = TargetScaling(), len(self._members)
        if self.classes:
            head: Any = Labels(self.classes, nets)
        else:
            scaling = choose_scaling(steps).sent(channel)
            few = self.inputs.shape[1] <= MAX_LINEAR
            linear: Any = np.ascontiguousarray(self.design.T) if few else np.ones((len(steps), 1))
            head = Values(linear, float(1 << scaling.exponent), nets)
        picture = Picture() if channel.reading else find_picture(self.inputs)
        rows = rows_of(self.inputs, self.standardiser, picture.sent(channel, self.inputs.shape[1]))
        trainer = compiled(Trainer(rows, self._members, head))
        stride = max(_SLICE_WORK // sum(self._weights(each.hidden) for each in self._members), 1)
        steps -= scaling.origin
        for some in pieces(len(steps), stride):
            trainer.code_rows(channel, steps, some.start, some.stop)
        steps += scaling.origin
