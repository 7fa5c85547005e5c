import numpy as np
import pytest

import mixcode
from mixcode import ArgumentError, SymbolError, measure
from mixcode.models import KT, Coin, Mixture, Restart, TwoPart
from mixcode.runtime.given import conditioned

FLIPS = (np.random.default_rng(1).random(300) < 0.2).astype(np.uint8)
OLD, NEW = FLIPS[:250], FLIPS[250:]


class Laplace:
    def __init__(self):
        self.counts = [1, 1]

    def predict(self):
        return self.counts[1] / sum(self.counts)

    def update(self, symbol):
        self.counts[symbol] += 1


def started():
    running = mixcode.start(KT())
    running.update(1)
    return running


@pytest.mark.parametrize("make", [KT, Laplace, Mixture, lambda: Restart(KT(), 100), started])
def test_the_reference_is_what_came_before(make):
    model = make()
    expected = measure(FLIPS, make()).ideal_bits - measure(OLD, make()).ideal_bits
    for _ in range(2):
        assert measure(NEW, conditioned(model, OLD)).ideal_bits == pytest.approx(expected)


def test_a_distribution_keeps_its_parameters_for_the_symbols():
    model = Coin(np.linspace(0.1, 0.9, len(NEW)))
    assert measure(NEW, conditioned(model, OLD)) == measure(NEW, model)


def test_a_model_may_condition_itself():
    class Frequency(Laplace):
        def given(self, reference):
            return Coin(reference.mean())

    assert measure(NEW, conditioned(Frequency(), OLD)) == measure(NEW, Coin(OLD.mean()))


def test_refusals_name_their_cause():
    for model in TwoPart(), mixcode.start(TwoPart()):
        with pytest.raises(ArgumentError, match="TwoPart cannot be given"):
            conditioned(model, OLD)
    with pytest.raises(SymbolError, match="in the reference, symbol 2 at position 1"):
        conditioned(KT(), np.array([0, 2]))


def test_measure_takes_an_array_bytes_or_a_path_and_changes_no_model(tmp_path):
    model, old = started(), OLD[:248]
    expected = measure(NEW, conditioned(model, old))
    np.save(tmp_path / "old.npy", old)
    (tmp_path / "old.bin").write_bytes(np.packbits(old).tobytes())
    for given in old, old.tolist(), old.tobytes(), tmp_path / "old.npy", str(tmp_path / "old.bin"):
        assert (ledger := measure(NEW, model, given=given)) == expected
        assert ledger.symbol_bits.shape == NEW.shape
