"""A hyperprior codec: side information first, then the latents under the scales that it implies.

In a learned codec two networks would stand where `summarise` and `expand` do.
"""

import numpy as np

import mixcode
from mixcode.models import Gaussian, Logistic

TILE = 8
HYPERPRIOR = Logistic(mean=3, scale=2)


def summarise(latents):
    """Each tile's spread, in half octaves."""
    tiles = latents.reshape(len(latents) // TILE, TILE, -1, TILE)
    return mixcode.round_to_grid(np.log2(np.mean(tiles**2, axis=(1, 3)) + 0.1), 1)


def expand(side):
    """Both sides must get the very same floats here, so it uses only exact operations."""
    return np.sqrt(np.ldexp(1.0, side)).repeat(TILE, axis=0).repeat(TILE, axis=1)


def compress(latents):
    side, encoder = summarise(latents), mixcode.Encoder(checked=True)
    encoder.write(side, HYPERPRIOR)
    encoder.write(latents, Gaussian(0, expand(side)))
    return encoder.finish()


def decompress(bits, shape):
    decoder = mixcode.Decoder(bits, checked=True)
    side = decoder.read(HYPERPRIOR, (shape[0] // TILE, shape[1] // TILE))
    return decoder.read(Gaussian(0, expand(side)), shape)


if __name__ == "__main__":
    random = np.random.default_rng(0)
    spreads = expand(random.integers(-4, 12, (32, 32)))
    latents = mixcode.round_to_grid(random.normal(0, spreads), 1)

    bits = compress(latents)
    flat = mixcode.encode(latents, Gaussian(0, latents.std()))
    assert np.array_equal(decompress(bits, latents.shape), latents)
    assert len(bits) < 0.8 * len(flat)
    print(f"{len(bits):,} bits with the hyperprior, {len(flat):,} with one scale for all")
