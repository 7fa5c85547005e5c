"""An array may have 64 axes, though parts of NumPy take only 32."""

import numpy as np
import pytest

import mixcode
from mixcode.errors import ArgumentError, PredictionError, SymbolError
from mixcode.models import KT, NML, Blend, Categorical, Coin, Gaussian

FLIPS = np.array([[1, 0, 1], [1, 1, 0]])
THETAS = np.array([0.25, 0.5, 0.75])


def stretched(array, rank):
    return array.reshape(len(array), *[1] * (rank - array.ndim), *array.shape[1:])


def models(rank):
    """Each has parameters that broadcast along a different axis of the stretched flips."""
    down = stretched(THETAS[:2], rank)
    yield from (KT(), NML(), Coin(THETAS), Gaussian(down, THETAS))
    yield Categorical(np.float32([[1, 3], [2, 1]]), index=stretched(np.arange(2), rank))
    yield Categorical(np.int64([[1, 3], [2, 1], [1, 1]]))
    yield Blend([Gaussian(down, 1), Gaussian(THETAS, 2)], [1, 2])
    if rank < 64:  # rows need an axis of their own
        yield Categorical(stretched(np.int64([[1, 3], [2, 1]]), rank + 1), offset=[0])
        yield Blend([Gaussian(0, 1), Gaussian(0, 2)], [down, THETAS])


@pytest.mark.parametrize("rank", [33, 63, 64])
@pytest.mark.parametrize("arrange", [np.asfortranarray, lambda array: array.repeat(2, 0)[::2]])
def test_more_axes_change_no_bit(rank, arrange):
    flips = arrange(stretched(FLIPS, rank))
    for model, plain in zip(models(rank), models(2), strict=False):
        bits = mixcode.encode(flips, model)
        assert bits == mixcode.encode(FLIPS, plain)
        assert mixcode.measure(flips, model).coded_bits == len(bits)
        assert np.array_equal(mixcode.decode(bits, model, flips.shape, np.uint8), flips)
        blob, out = mixcode.compress_array(flips, model), np.zeros(flips.shape, flips.dtype)
        assert np.array_equal(mixcode.decompress_array(blob, model, out=out), flips)


@pytest.mark.parametrize("rank", [33, 64])
def test_a_fortran_array_comes_back(rank):
    flips = np.asfortranarray(stretched(FLIPS, rank))
    restored = mixcode.decompress_array(mixcode.compress_array(flips, "kt"))
    assert restored.flags.f_contiguous and np.array_equal(restored, flips)


def test_errors_name_their_cause():
    with pytest.raises(SymbolError, match=r"symbol 2 at position \(0, 0,"):
        mixcode.encode(stretched(2 * FLIPS, 64), KT())
    with pytest.raises(SymbolError, match="not a whole number"):
        mixcode.encode(stretched(FLIPS / 2, 64), KT())
    with pytest.raises(PredictionError, match="but is 2"):
        Coin(stretched(2 * FLIPS, 64))
    with pytest.raises(ArgumentError, match="do not broadcast"):
        Gaussian(stretched(FLIPS, 64), [1, 2])
