"""A started code carries on from its last call, or says that it cannot."""

import numpy as np
import pytest

import mixcode
from mixcode.errors import ModelError
from mixcode.models import NML, ArrayModel, BayesLinear, BestTree, ByteModel, Restart, TwoPart
from mixcode.models.file.model import FileModel

FLIPS = np.uint8([1, 1, 0, 1])


class Heir(ByteModel):
    pass


class Differences:
    def __init__(self):
        self.last = 0

    def code(self, channel, symbols):
        for index, symbol in enumerate(symbols.tolist()):
            symbols[index] = self.last = self.last + channel.count(max(symbol - self.last, 0))


@pytest.mark.parametrize(
    "model",
    [
        ByteModel(),
        Heir(),
        FileModel(),
        ArrayModel(),
        TwoPart(),
        NML(),
        BestTree(3),
        Restart(NML(), 3),
        BayesLinear(np.arange(4)),
    ],
    ids=lambda model: type(model).__name__,
)
def test_a_built_in_code_serves_for_one_call(model):
    running = mixcode.start(model)
    assert mixcode.encode(FLIPS, running) == mixcode.encode(FLIPS, model)
    for call in mixcode.encode, mixcode.measure, mixcode.compress_array:
        with pytest.raises(ModelError, match=f"started {type(model).__name__} cannot carry on"):
            call(FLIPS, running)


def test_a_plug_in_code_keeps_its_fields():
    running, encoder = mixcode.start(Differences()), mixcode.Encoder()
    encoder.write([100, 101], running)
    encoder.write([103], running)
    assert encoder.finish() == mixcode.encode([100, 101, 103], Differences())
