"""What all the universal codes for flips have in common."""

import contextlib

import numpy as np
import pytest
from flips import noisy_pattern

import mixcode
from mixcode.compiler.objects.proxies import Compiled
from mixcode.models import CTW, KT, NML, BestTree, Mixture, Programs, Restart, TwoPart

MODELS = [KT(), NML(), NML([0.2, 0.7]), CTW(5), BestTree(5), Programs(12)]
PARTS = [noisy_pattern(pattern, 200, 0.02) for pattern in ("0", "0011", "011", "1", "01")]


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


def length(flips, model):
    return mixcode.measure(flips, model).ideal_bits


def test_the_predictors_nest_compiled_and_start_afresh():
    members = [CTW(3), Programs(12)]
    model = Restart(Mixture(members), 200)
    assert isinstance(model.fork(), Compiled)
    expected = sum(1 - np.logaddexp2(*(-length(part, m) for m in members)) for part in PARTS)
    assert length(np.concatenate(PARTS), model) == pytest.approx(expected)


def test_the_codes_nest_compiled():
    model = TwoPart([NML(), BestTree(3)])
    assert isinstance(model.fork(), Compiled)
    for part in PARTS:
        assert length(part, model) == pytest.approx(1 + min(length(part, m) for m in model.models))


@pytest.mark.parametrize("name", ["kt", "nml", "ctw", "best-tree", "programs", "nml:coins=0.2+0.7"])
def test_a_file_names_its_model(name):
    data = np.packbits(PARTS[0]).tobytes()
    blob = mixcode.compress(data, model=mixcode.load_model(name))
    assert mixcode.describe(blob).model.startswith(name)
    assert mixcode.describe(blob).payload_bytes < len(data) / 2
    assert mixcode.decompress(blob) == data
