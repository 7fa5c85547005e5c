"""A variational autoencoder as a real code: scikit-learn's digits, at their negative ELBO.

Each pixel, from 0 to 16, is binomial given eight Gaussian latents. The networks count as known to
both sides, and must give both the very same floats, so they run on one image at a time.
"""

import math

import numpy as np
from sklearn.datasets import load_digits

import mixcode
from mixcode.models import BitsBack, Categorical, Gaussian

LATENTS, HIDDEN, BATCH = 8, 64, 64
LEVELS = np.arange(17)
LOG_WAYS = np.log([math.comb(16, level) for level in LEVELS])
random = np.random.default_rng(0)


class Network:
    """One hidden layer, trained by RMSProp."""

    def __init__(self, inputs, outputs):
        first, second = (random.normal(0, 0.1, s) for s in ((inputs, HIDDEN), (HIDDEN, outputs)))
        self.weights = [first, np.zeros(HIDDEN), second, np.zeros(outputs)]
        self.squares = [np.ones_like(each) for each in self.weights]

    def __call__(self, inputs):
        first, bias, second, offset = self.weights
        self.inputs, self.hidden = inputs, np.tanh(inputs @ first + bias)
        return self.hidden @ second + offset

    def learn(self, errors):
        """From the loss's slopes at the last outputs. Gives those at the inputs."""
        inner = errors @ self.weights[2].T * (1 - self.hidden**2)
        slopes = self.inputs.T @ inner, inner.sum(0), self.hidden.T @ errors, errors.sum(0)
        returned = inner @ self.weights[0].T
        for weights, squares, slope in zip(self.weights, self.squares, slopes, strict=True):
            squares += 0.05 * (slope**2 - squares)
            weights -= 0.002 * slope / np.sqrt(squares + 1e-9)
        return returned


recogniser, generator = Network(64, 2 * LATENTS), Network(LATENTS, 64)


def recognise(images):
    mean, log_scale = np.split(recogniser(images / 8 - 0.6), 2, axis=-1)
    return mean, np.exp(log_scale)


def train(images, steps=3000):
    for _ in range(steps):
        batch, noise = random.choice(images, BATCH), random.normal(size=(BATCH, LATENTS))
        mean, scale = recognise(batch)
        logits = generator(mean + scale * noise)
        pull = generator.learn(8 + 8 * np.tanh(logits / 2) - batch)
        recogniser.learn(np.hstack([pull + mean, pull * noise * scale + scale**2 - 1]))


def negative_elbo(images, draws=30):
    """In bits."""
    mean, scale = recognise(images)
    logits = generator(random.normal(mean, scale, (draws, *mean.shape)))
    fit = LOG_WAYS[images] + images * logits - 16 * np.logaddexp(0, logits)
    divergence = (mean**2 + scale**2 - 1) / 2 - np.log(scale)
    return (divergence.sum() - fit.sum() / draws) / math.log(2)


CODE = BitsBack(
    prior=Gaussian(np.zeros(LATENTS), 1),
    likelihood=lambda latent: Categorical(logits=LOG_WAYS + np.outer(generator(latent), LEVELS)),
    posterior=lambda image: Gaussian(*recognise(image)),
)

if __name__ == "__main__":
    images = load_digits().data.astype(int)
    train(images)

    stack = mixcode.Stack()
    stack.push(images, CODE)
    bits, bound = stack.finish(), negative_elbo(images)
    assert np.array_equal(mixcode.Stack(bits).pop(CODE, len(images)), images)
    assert abs(len(bits) / bound - 1) < 0.01
    print(f"{len(bits):,} bits, which is {len(bits) / bound:.4f}× the negative ELBO")
    print(mixcode.measure(images, CODE))
