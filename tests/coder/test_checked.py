import numpy as np
import pytest

import mixcode
from mixcode.models import Categorical, Gaussian

COUNT = 10_000
random = np.random.default_rng(0)
means = random.normal(0, 5, COUNT)
values = np.rint(random.normal(means, 3)).astype(int)


def write(*calls):
    encoder = mixcode.Encoder(checked=True)
    for symbols, model in calls:
        encoder.write(symbols, model)
    return encoder.finish()


def test_checks_cost_a_few_bytes_a_stretch_however_the_calls_are_split():
    bits = write(
        *((values[a : a + 10], Gaussian(means[a : a + 10], 3)) for a in range(0, COUNT, 10))
    )
    assert np.array_equal(
        mixcode.Decoder(bits, checked=True).read(Gaussian(means, 3), COUNT), values
    )
    assert len(bits) - len(mixcode.encode(values, Gaussian(means, 3))) < 8 * (5 * 5 + 12)


@pytest.mark.parametrize("where", [0, 2047, 2048, 5000, COUNT - 1])
@pytest.mark.parametrize("change", [lambda x: np.nextafter(x, 99), lambda x: x + 40])
def test_the_first_stretch_to_diverge_is_named(where, change):
    other = means.copy()
    other[where] = change(other[where])
    decoder = mixcode.Decoder(write((values, Gaussian(means, 3))), checked=True)
    with pytest.raises(mixcode.DivergenceError) as caught:
        decoder.read(Gaussian(other, 3), COUNT)
    assert caught.value.start <= where < caught.value.stop <= caught.value.start + 2048
    assert f"symbols {caught.value.start} to {caught.value.stop - 1}" in str(caught.value)


def test_stretches_stay_short_in_a_long_call():
    zeros, other = np.zeros(10**5, int), np.zeros(10**5)
    bits = write((zeros, Gaussian(other, 3)))
    other[90_000] = 1
    with pytest.raises(mixcode.DivergenceError, match="symbols 88064 to 90111"):
        mixcode.Decoder(bits, checked=True).read(Gaussian(other, 3), 10**5)


def test_the_last_bit_of_a_weight_that_is_never_used_counts():
    row, symbols = random.random(40), np.zeros(100, int)
    bits = write((symbols, Categorical(row)))
    assert not mixcode.Decoder(bits, checked=True).read(Categorical(row), 100).any()
    row[39] = np.nextafter(row[39], 2)
    with pytest.raises(mixcode.DivergenceError):
        mixcode.Decoder(bits, checked=True).read(Categorical(row), 100)


def test_short_bits_and_extra_symbols_are_not_blamed_on_the_model():
    model = Gaussian(means[:100], 3)
    bits = write((values[:100], model))
    for length in range(len(bits)):
        with pytest.raises(mixcode.TruncatedError):
            mixcode.Decoder(bits[:length], checked=True).read(model, 100)
    with pytest.raises(mixcode.TruncatedError):
        mixcode.Decoder(bits, checked=True).read(Gaussian(means[:101], 3), 101)
