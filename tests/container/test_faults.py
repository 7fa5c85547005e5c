"""Damage gives a named error or the exact original, for a small file of every model."""

import itertools
import re

import fuzz
import pytest
from goldens import SUPPLIED, TABLES
from samples import SAMPLES, built_in_names, restore

import mixcode
from mixcode.errors import MixcodeError, TruncatedError

# The levels share one decoder, so three of them stand for all.
NAMES = [name for name in SAMPLES if not re.fullmatch("level-[234578]", name)]


def test_every_built_in_model_has_a_sample():
    samples = [
        *SAMPLES.values(),
        SUPPLIED["trained"],
        SUPPLIED["language"],
        TABLES["table-nested-0"],
    ]
    recorded = " ".join(mixcode.describe(sample.compress(300)).model for sample in samples)
    assert {name.partition(".")[0] for name in built_in_names()} <= set(
        re.findall(r"[\w-]+", recorded)
    )


@pytest.mark.parametrize("name", NAMES)
def test_every_truncation_and_every_flipped_bit(name, record_property):
    blob = SAMPLES[name].small()
    original = restore(blob)
    for length in range(len(blob)):
        with pytest.raises(TruncatedError):
            restore(blob[:length])
    harmless = 0
    for place, bit in itertools.product(range(len(blob)), range(8)):
        damaged = bytearray(blob)
        damaged[place] ^= 1 << bit
        try:
            assert restore(damaged, memory_limit=1 << 28) == original
            harmless += 1
        except MixcodeError:
            pass
    record_property("counts", {"truncations": len(blob), "flips": 8 * len(blob), "exact": harmless})


@pytest.mark.parametrize("name", NAMES)
def test_fuzzed_payloads(name):
    cases = itertools.islice(fuzz.cases([name], 0, fuzz.QUICK_MUTATIONS), 60)
    assert "DamagedError" in [fuzz.outcome(read, blob) for _, read, blob in cases]


def test_fuzzed_headers():
    cases = itertools.islice(fuzz.cases(["stored", "stored-array"], 0, [fuzz.with_fields]), 3000)
    outcomes = {fuzz.outcome(read, blob) for _, read, blob in cases}
    assert {"DamagedError", "VersionError", "TruncatedError", "LimitError"} <= outcomes
