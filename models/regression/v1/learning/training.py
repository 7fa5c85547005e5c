"""The networks of a learner, and how they replay the rows so far."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from mixcode import Channel, native
from mixcode.models.regression.v1.learning.inputs import Rows
from mixcode.models.regression.v1.learning.networks import WIDTH, Net


class Member(NamedTuple):
    hidden: tuple[int, ...]
    decay: float  # of the weights, as the strength of a prior
    noise: float  # on the inputs at first, in standard deviations
    pruning: float  # of a table's inputs


# The heads leave the first out of their mean.
DEFAULT_MEMBERS = (
    Member((), 3.6, 0.15, 0.3),
    Member((63,), 7.2, 0.25, 0.2),
    Member((127,), 0.6, 0.035, 1.0),
    Member((63, 63), 0.075, 0.007, 0.2),
    Member((63, 63), 0.15, 0.012, 0.5),
)


def members_of(hidden: tuple[int, ...]) -> tuple[Member, ...]:
    """One shape, strongly and weakly regularised."""
    return Member(hidden, 3.6, 0.15, 0.5), Member(hidden, 0.15, 0.012, 0.2)


@native(boundscheck=False)
class Trainer:
    """`head` turns the outputs into a prediction, and into errors."""

    def __init__(self, rows: Rows, members: Sequence[Member], head: Any) -> None:
        self.rows, self.head = rows, head
        self.nets = [
            Net(rows.columns, each.hidden, head.outputs, number)
            for number, each in enumerate(members)
        ]
        self.decays = np.array([each.decay for each in members])
        self.noises = np.array([each.noise for each in members])
        self.prunings = np.array([each.pruning for each in members])
        self.picks, self.rates = np.zeros(WIDTH, np.int64), np.zeros(4, np.float32)
        self.steps = 0

    def code_rows(self, channel: Channel, targets: Any, start: int, stop: int) -> None:
        for row in range(start, stop):
            self.rows.load(0, row, 0.0)
            for net in self.nets:
                net.run(self.rows.batch, False)
            targets[row] = self.head.code(channel, self.nets, row, targets[row])
            for _ in range(4 if row < 2048 else 2 if row < 8192 else 1):
                self.steps += 1
                for number in range(len(self.nets)):
                    self._train(number, targets, row + 1)

    def _train(self, number: int, targets: Any, seen: int) -> None:
        """One step, on the newest row and others at random."""
        net, coarseness = self.nets[number], self.head.coarseness()
        noise = self.noises[number] * coarseness / math.sqrt(1 + seen / 1000)
        for place in range(WIDTH):
            self.picks[place] = self.rows.draw(seen) if place else seen - 1
            self.rows.load(place, self.picks[place], noise)
        net.run(self.rows.batch, True)
        for place in range(WIDTH):
            self.head.find_errors(net.outputs[place], targets[self.picks[place]], net.errors[place])
        self.rates[0] = rate = 0.06 * math.sqrt(coarseness / (1 + seen / 500))
        self.rates[1] = self.decays[number] * WIDTH / (seen + 256) * rate * coarseness
        self.rates[2] = max(1 / self.steps, 0.002)
        self.rates[3] = max(1 / (1 + 0.02 * self.steps), 0.001)
        net.learn(self.rows.batch, self.rates)
        if not self.rows.line:
            pruning = self.prunings[number] * rate / math.sqrt(seen + 64)
            net.layers[0].prune(self.rows.columns, pruning)
