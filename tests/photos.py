"""JPEG files of a made-up scene, as Pillow writes them."""

import io
import re

import numpy as np
from PIL import Image
from samples import draws


def photo(width, height, mode="RGB", **options):
    """Waves, a sharp edge and grain, with channels that go together."""
    rows, columns = np.indices((height, width))
    scene = 60 * np.sin(rows / 7 + np.sin(columns / 11) * 3) + 50 * (rows * 2 > columns % 90)
    scene += draws(scene.size, 24, "grain").reshape(scene.shape) * (columns % 128 < 90)
    pixels = (90 + scene[..., None] * [1, 0.8, 0.3]).astype(np.uint8)
    Image.fromarray(pixels).convert(mode).save(file := io.BytesIO(), "JPEG", **options)
    return file.getvalue()


def zero_padded(jpeg):
    """With a zero for the last bit before each restart, which is mostly padding."""
    return re.sub(rb"(?s)[^\0\xff](?=\xff[\xd0-\xd7])", _cleared, jpeg)


def _cleared(found):
    return bytes([found[0][0] & 0xFE if found[0][0] & 15 == 15 else found[0][0]])
