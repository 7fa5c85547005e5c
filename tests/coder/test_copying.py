"""A working copy behaves as the object would in Python, or is refused."""

import copy
import pickle
import threading

import numpy as np
import pytest
from plugins import Counts, PlainCounts, Says, draw_flips, round_trip

import mixcode
from mixcode.models import KT, Categorical, Coin, Gaussian, Mixture, Restart, TwoPart, Uniform

FLIPS = draw_flips(60)


class PlainAliased:
    def __init__(self, member):
        self.first, self.all = member, [member]

    def predict(self):
        return self.first.predict()

    def update(self, symbol):
        for member in self.all:
            member.update(symbol)


@mixcode.native
class Aliased(PlainAliased):
    pass


@pytest.mark.parametrize("member", [PlainCounts(), Counts(), KT(1), mixcode.start(Counts())])
def test_a_member_held_twice_stays_one(member):
    assert mixcode.encode(FLIPS, PlainAliased(member)) == mixcode.encode(FLIPS, Counts())
    assert member.predict() == 0.5


def test_a_native_object_refuses_to_share_a_member():
    with pytest.raises(mixcode.ModelError, match=r"Aliased\.all holds a Counts that is also held"):
        mixcode.encode(FLIPS, Aliased(Counts()))


def test_a_member_may_point_to_its_owner():
    model = PlainAliased(PlainCounts())
    model.first.owner = model
    running = mixcode.start(model)
    assert running.first.owner.all[0] is running.first is not model.first


class Holder:
    def __init__(self):
        self.coin, self.rest = Coin(0.25), Gaussian(0, 3)

    def code(self, channel, symbols):
        symbols[0] = channel.code(Coin(1 - self.coin.theta), symbols[0])
        self.rest.code(channel, symbols[1:], "rest")


def test_a_held_built_in_keeps_its_interface():
    assert round_trip([1, -4, 2], Holder()).parts["data"] == pytest.approx(np.log2(4 / 3))


def test_overriding_a_built_ins_predictions_is_refused():
    with pytest.raises(mixcode.ModelError, match="overrides"):
        type("Mine", (KT,), {"predict": lambda self: 0.5})


def test_a_started_model_can_be_steered():
    running = mixcode.start(Says(0.5))
    running.predict()
    running.predictions = (0.125,)
    assert mixcode.measure([1], running).ideal_bits == 3

    running = mixcode.start(Counts())
    running.seen = np.array([7.0, 1.0])
    assert mixcode.measure([1], running).ideal_bits == 3


class Heavy:
    def start(self):
        state = Says(Gaussian(0, 1, 0.1))
        state.lock = threading.Lock()
        return state


def test_a_started_heavy_model_is_not_copied_to_learn_its_grid():
    assert mixcode.encode(np.float32([0.3]), mixcode.start(Heavy())) == mixcode.encode(
        [0.3], Heavy()
    )


class Differences:
    """Transforms its own symbols in place."""

    def code(self, channel, symbols):
        symbols[1:] = np.diff(symbols)
        Uniform(10).code(channel, symbols)
        if channel.reading:
            symbols[:] = symbols.cumsum()


class Evens:
    lossy = True

    def code(self, channel, symbols):
        symbols[:] = 2 * Uniform(5).code(channel, symbols // 2)


def test_a_trial_does_not_disturb_the_symbols():
    round_trip([1, 2, 4, 5, 7, 9], TwoPart([Differences(), Differences()]))


@pytest.mark.parametrize("model", [Evens(), TwoPart([Evens()]), Restart(Evens(), 1)])
def test_a_lossy_member_makes_the_whole_lossy(model):
    encoder = mixcode.Encoder()
    assert encoder.write([5, 9], model).tolist() == [4, 8]
    assert mixcode.decode(encoder.finish(), model, 2).tolist() == [4, 8]


@pytest.mark.parametrize("duplicate", [copy.deepcopy, pickle.dumps])
def test_an_encoder_refuses_to_be_copied(duplicate):
    with pytest.raises(TypeError, match="cannot be copied"):
        duplicate(mixcode.Encoder())


def test_a_row_of_logits_shows_its_alphabet():
    assert Mixture([Says(Categorical(logits=[0, 1, 2]))]).alphabet == 3
