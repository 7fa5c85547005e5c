import random

import pytest
from plugins import Counts, Frequencies, PlainCounts, Says

import mixcode
from mixcode.models import Categorical, Coin, Gaussian, Mixture, TwoPart


@pytest.mark.parametrize(
    "model",
    [
        Counts(),
        PlainCounts(),
        Frequencies(7),
        Coin(1),
        Gaussian(0, 3),
        Categorical([1, 2, 0]),
        Mixture(),
        TwoPart(),
    ],
)
def test_sound_models_pass(model):
    assert mixcode.check_model(model) is None


class Random(PlainCounts):
    def predict(self):
        return random.uniform(0.1, 0.9)


class SharedCounts(PlainCounts):
    seen = PlainCounts().seen

    def __init__(self):
        pass


class LearnsWhenAsked(PlainCounts):
    def predict(self):
        self.seen[0] += 1
        return super().predict()


class WrongSurprisal(PlainCounts):
    def surprisal(self, symbol):
        return 0.5


class NoSymbol(PlainCounts):
    def update(self):
        pass


class Peeks:
    def code(self, channel, symbols):
        for index in range(len(symbols)):
            symbols[index] = channel.code(0.1 + 0.8 * symbols[index], symbols[index])


class Forgets:
    def code(self, channel, symbols):
        for symbol in symbols:
            channel.code(0.5, symbol)


@mixcode.native
class Overruns(Counts):
    def update(self, symbol):
        self.seen[symbol + 1] += 1


@pytest.mark.parametrize(
    ("model", "complaint"),
    [
        (object(), "needs `predict` and `update`"),
        (Says(0.5, 1.5), "between 0 and 1.*position 1"),
        (Says([0, 0]), "not all zero"),
        (Random(), "not deterministic"),
        (SharedCounts(), "class attribute"),
        (LearnsWhenAsked(), "leave learning to `update`"),
        (WrongSurprisal(), "`surprisal` gives 0.5"),
        (NoSymbol(), r"update\(\) takes 1"),
        (Peeks(), "only the values that the channel has returned"),
        (Forgets(), "must store each symbol"),
        (Overruns(), "IndexError"),
    ],
)
def test_each_fault_is_named(model, complaint):
    with pytest.raises(mixcode.ModelError, match=complaint):
        mixcode.check_model(model)
