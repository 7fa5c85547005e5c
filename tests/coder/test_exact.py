import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mixcode import exact


@pytest.mark.parametrize(
    ("ours", "theirs", "inputs", "relative", "absolute"),
    [
        (exact.exp2, math.exp2, st.floats(-1021, 1023), 1e-15, 0),
        (exact.exp, math.exp, st.floats(-700, 700), 2e-13, 0),
        (exact.log2, math.log2, st.floats(5e-324, 1e308), 1e-15, 0),
        (exact.log1p, math.log1p, st.floats(-0.999, 1e9), 1e-15, 1e-300),
        (exact.tanh, math.tanh, st.floats(allow_nan=False), 0, 1e-15),
        (exact.log_gamma, math.lgamma, st.floats(1e-300, 1e12), 1e-14, 3e-14),
        (exact.bit_length, int.bit_length, st.integers(0, 2**63 - 1), 0, 0),
    ],
)
@given(data=st.data())
def test_against_the_standard_library(ours, theirs, inputs, relative, absolute, data):
    x = data.draw(inputs)
    assert ours(x) == pytest.approx(theirs(x), rel=relative, abs=absolute)


def test_the_ends():
    assert [exact.exp2(x) for x in (-math.inf, -2000.0, 3.0, 2000.0)] == [0, 0, 8, math.inf]
    assert [exact.log2(x) for x in (0.0, 5e-324, 1.0, math.inf)] == [-math.inf, -1074, 0, math.inf]
    assert math.isnan(exact.log2(-1.0))
