"""The encoder writes the same bytes on every CPU, and as it did when they were last pinned.

Unlike a golden file, these digests may change. After tuning an encoder on purpose, pin them again:
`PYTHONPATH=tests python tests/container/test_golden_encoder.py`.
"""

import hashlib
import json
import re
from pathlib import Path

import pytest
from byte_samples import programs
from goldens import KINDS
from long_goldens import LONG
from samples import LARGER, SAMPLES, Sample

PINNED = Path(__file__).with_name("encoded.json")
PINS = json.loads(PINNED.read_bytes())
# The regression models are left out: their searches use BLAS, and may choose otherwise elsewhere.
SHORT = SAMPLES | LARGER | KINDS
SHORT["fast-bytes-programs"] = Sample(programs, {"level": 0}, golden_count=900_000)
# So are the stores, whose metadata are Zarr's to spell, and the case that installs a plug-in.
NAMES = [*SHORT, *(name for name in LONG if not re.match("supplied-|zarr-|published", name))]


def encoded(name):
    if name in SHORT:
        blob = SHORT[name].compress(SHORT[name].golden_count)
    else:
        blob = LONG[name].write(LONG[name].make())
    return f"{len(blob)} bytes, {hashlib.sha256(blob).hexdigest()[:16]}"


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.slow
def test_an_input_compresses_to_its_pinned_bytes(name):
    assert name in PINS, "it has no pin: see this file's docstring"
    assert encoded(name) == PINS[name]


def test_every_pin_has_its_input():
    assert not PINS.keys() - NAMES


if __name__ == "__main__":
    PINNED.write_text(json.dumps({name: encoded(name) for name in NAMES}, indent=1) + "\n")
