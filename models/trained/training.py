"""Learning a prior: the samples are coded one after another, and the coder's tables are kept."""

import hashlib
from collections.abc import Iterable
from dataclasses import replace
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from mixcode import ArgumentError, ArgumentTypeError, compiled
from mixcode.models.bytes.planning.cutting import find_structures
from mixcode.models.bytes.planning.kinds import ByteStructure, Kind
from mixcode.models.bytes.planning.levels import LEVELS
from mixcode.models.bytes.planning.noise import find_noise
from mixcode.models.bytes.planning.plans import choose_plan
from mixcode.models.bytes.v1.plan import Plan
from mixcode.models.bytes.v1.tables import TableSizes
from mixcode.models.trained.model import TrainedModel
from mixcode.models.trained.v1.coder import GAP
from mixcode.models.trained.v1.prior import MAX_LEARNT, Prior, Settings
from mixcode.plugin import Trial, default_fenv
from mixcode.runtime.inputs.padding import zero_padding

_LONGEST = 1 << 17  # bytes in a sample; a longer one is cut up
_SHORT = 160  # bytes in a record, below which more contexts hardly help
_TRIED = 1 << 18  # bytes on which the plans are compared


@default_fenv
def train(samples: Iterable[Any]) -> TrainedModel:
    """A model for records that are like the samples, which are bytes or other buffers.

    It learns from up to 8 MiB of them, picked evenly. Their order does not matter.
    """
    records = _shuffled(samples)
    joined, stops = _join(records, MAX_LEARNT)
    tried = _join(records, _TRIED)
    plan = min(_plans(records[: len(stops)]), key=lambda plan: _learn(plan, *tried)[0])
    return TrainedModel(Prior(Settings.content(*_learn(plan, joined, stops)[1:])))


def _shuffled(samples: Iterable[Any]) -> list[bytes]:
    """Neighbours are often alike, and the model must not come to count on that."""
    if isinstance(samples, str | bytes | bytearray | memoryview):
        raise ArgumentTypeError("train takes a list of records, not one record")
    records: list[bytes] = []
    for sample in samples:
        if isinstance(sample, np.ndarray | np.void | np.inexact):
            sample = cast(Any, zero_padding(np.asarray(sample)))
        try:
            whole = memoryview(sample).tobytes()
        except TypeError:
            kind = type(sample).__name__
            raise ArgumentTypeError(f"samples must be bytes, not {kind}; encode text") from None
        records += (whole[at : at + _LONGEST] for at in range(0, len(whole), _LONGEST))
    if not records:
        raise ArgumentError("there is nothing to learn from: give samples that are not empty")
    records.sort()
    keys = np.frombuffer(hashlib.shake_128().digest(8 * len(records)), "<u8")
    return [records[index] for index in np.argsort(keys, kind="stable").tolist()]


def _join(records: list[bytes], most: int) -> tuple[NDArray[np.uint8], NDArray[np.int64]]:
    stops = np.cumsum([GAP + len(record) for record in records], dtype=np.int64)
    stops = stops[stops <= most]
    return np.frombuffer(bytearray(GAP).join([b"", *records[: len(stops)]]), np.uint8), stops


def _plans(records: list[bytes]) -> list[Plan]:
    lines = np.frombuffer(bytearray(b"\n").join(each.rstrip(b"\n") for each in records), np.uint8)
    found = find_structures(lines, find_noise(lines)) if len(lines) > GAP else []
    usual = [max(found, key=found.count)] if found else []
    counts = np.bincount(np.frombuffer(b"".join(records), np.uint8), minlength=256) + 1
    structures = [ByteStructure(Kind.TEXT), *usual, ByteStructure(Kind.TABLE, ord(","))]
    level = LEVELS[7 if len(lines) < _SHORT * len(records) else 8]
    plans = (choose_plan(level, each, counts) for each in dict.fromkeys(structures))
    # Biases learn slowly, as their last values are kept for good.
    return [replace(plan, flag_range=0, x86=0, bias_rate=7, history_rate=5) for plan in plans]


def _learn(plan: Plan, joined: Any, stops: Any) -> tuple[float, Settings, Any]:
    """Gives the samples' length in bits, and the coder that has learnt them with its settings."""
    bits = len(joined).bit_length()
    sizes = TableSizes(min(bits - 1, 20), min(bits, 22), 15).fitted(len(joined))
    settings, trial = Settings(plan, sizes, len(joined)), compiled(Trial())
    (coder := settings.new_coder()).learn_records(trial, joined, stops)
    return trial.length(), settings, coder
