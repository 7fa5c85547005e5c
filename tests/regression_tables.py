"""Generated regression tables."""

import numpy as np

ACCURACY = 0.01
INNER = np.array([[1.5, -1, 0, 0], [0, 1, 1.5, 0], [-1, 0, 1, 0]])
BIASES = np.array([0.5, -0.5, 1])
OUTPUT = np.array([1, -0.8, 0.6])


def signal(inputs, hidden):
    return np.tanh(inputs @ INNER[:hidden].T + BIASES[:hidden]) @ OUTPUT[:hidden]


def teacher(hidden, rows, draw=0, noise="gaussian"):
    """Inputs, and targets from a sparse network with that many units, plus noise of scale 0.1."""
    rng = np.random.default_rng([hidden, rows, draw])
    inputs = rng.normal(size=(rows, 4))
    errors = rng.standard_t(2, rows) if noise == "heavy" else rng.normal(size=rows)
    if noise == "varying":
        errors *= np.exp(0.6 * inputs[:, 3])
    return inputs, np.round(signal(inputs, hidden) + 0.1 * errors, 2)
