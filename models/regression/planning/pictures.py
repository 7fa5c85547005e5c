"""Recognising rows that are images."""

import numpy as np

from mixcode.models.regression.v1.learning.inputs import Picture
from mixcode.models.regression.v1.perceptron import Floats

_SHORTEST = 5  # pixels on a side
_SAMPLE = 256  # rows


def find_picture(inputs: Floats) -> Picture:
    """In an image, an input is like its neighbour, and like the one a whole line on."""
    columns, sample = inputs.shape[1], inputs[:: len(inputs) // _SAMPLE + 1]
    lines = [n for n in range(_SHORTEST, columns // _SHORTEST + 1) if not columns % n]
    sample = sample / max(np.abs(sample).max(initial=0), 1e-300)
    spans = np.sort(np.ptp(sample, axis=0))
    if not lines or not 0 < spans[-1] < 2 * spans[columns // 2]:
        return Picture()
    sample = sample - sample.mean(axis=0)

    def gap(lag: int) -> float:
        return float(np.mean((sample[:, lag:] - sample[:, :-lag]) ** 2))

    line, pixel = min(lines, key=gap), min(1, 3, 4, key=gap)
    aside = min(gap(line - 2 * pixel), gap(line + 2 * pixel)) if line > 2 * pixel else 0
    alike = gap(line) < 0.85 * aside and max(gap(line), gap(pixel)) < 1.6 * np.mean(sample**2)
    return Picture(line, pixel) if alike else Picture()
