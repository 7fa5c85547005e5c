import numpy as np
import pytest

import mixcode
from mixcode.models import Blend, Categorical, Gaussian, Uniform


def ideal_bits(symbols, model):
    ledger = mixcode.measure(symbols, model)
    assert mixcode.decode(ledger.message, model, len(symbols)).tolist() == symbols
    assert abs(ledger.coded_bits - ledger.ideal_bits) < 2
    return ledger.symbol_bits


@pytest.mark.parametrize(
    ("components", "weights", "symbols", "chances"),
    [
        ([Categorical([[1, 0, 0], [0, 2, 6]]), Uniform(3)], [0.7, 0.3], [1, 2], [0.1, 0.625]),
        ([Categorical(logits=[0, -np.inf]), Uniform(4)], [[1, 1], [0, 5]], [0, 3], [0.625, 0.25]),
        ([Categorical([1, 1], offset=-5), Uniform(2)], [3, 1], [-4, 1], [0.375, 0.125]),
        ([Categorical([1]), Uniform(2**30)], [1, 1], [0, 2**29], [0.5, 2.0**-31]),
        ([Categorical(np.eye(2), index=[1, 0]), Uniform([2, 5])], [1, 1], [1, 4], [0.75, 0.1]),
        ([Categorical([1]), Gaussian(50, 1)], [1, 1], [0, 50], [0.5, 0.191462]),
        ([Blend([Categorical([1]), Uniform(2)], [1, 1]), Uniform(4)], [1, 1], [0, 3], [0.5, 0.125]),
    ],
)
def test_the_chances_are_the_weighted_sums(components, weights, symbols, chances):
    found = ideal_bits(symbols, Blend(components, weights))
    assert found == pytest.approx(-np.log2(chances), abs=1e-4)


def test_what_no_component_allows_is_refused():
    with pytest.raises(mixcode.SymbolError):
        mixcode.encode([7], Blend([Categorical([1, 0]), Uniform(3)], [1, 1]))


def test_a_blend_without_a_shape_is_named_in_its_file():
    blob = mixcode.compress_array([0, 2, 1], Blend([Categorical([1, 0]), Uniform(3)], [9, 1]))
    assert mixcode.decompress_array(blob).tolist() == [0, 2, 1]
