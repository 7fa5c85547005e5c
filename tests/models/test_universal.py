"""What all the universal codes for flips have in common."""

import contextlib

import numpy as np
import pytest
from flips import noisy_pattern

import mixcode
from mixcode.models import CTW, KT, NML, BestTree, Mixture, Programs, Restart, TwoPart

MODELS = [KT(), NML(), NML([0.2, 0.7]), CTW(5), BestTree(5), Programs(12)]


@pytest.mark.parametrize("model", MODELS, ids=repr)
@pytest.mark.parametrize("stray", [2, -1, 256])
def test_a_symbol_that_is_no_flip_is_named(model, stray):
    with pytest.raises(mixcode.SymbolError, match=f"symbol {stray} at position 2"):
        mixcode.encode([0, 1, stray, 1], model)


@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_any_bits_decode_to_flips_or_a_named_error(model):
    rng, decoded = np.random.default_rng(0), 0
    for payload in bytes(90), b"\xff" * 90, *(rng.bytes(size) for size in range(90)):
        with contextlib.suppress(mixcode.FormatError):
            assert set(mixcode.decode(payload, model, 300).tolist()) <= {0, 1}
            decoded += 1
    assert decoded > 10


def test_they_nest_compiled_and_start_afresh():
    members = [NML(), BestTree(3), Mixture([CTW(3), Programs(12)])]
    parts = [noisy_pattern(pattern, 200, 0.02) for pattern in ("0", "0011", "011", "1", "01")]
    model = Restart(TwoPart(members), 200)
    assert type(model.fork()) is type(KT().fork())

    def mixed(part):
        return 1 - np.logaddexp2(*(-mixcode.measure(part, m).ideal_bits for m in members[2].models))

    expected = sum(
        np.log2(3) + min(mixed(part), *(mixcode.measure(part, m).ideal_bits for m in members[:2]))
        for part in parts
    )
    assert mixcode.measure(np.concatenate(parts), model).ideal_bits == pytest.approx(expected)
