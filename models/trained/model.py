"""`TrainedModel`, as `train` and `load_trained` give it."""

import hashlib
import os
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from mixcode import ArgumentError, Channel
from mixcode.models.bytes.v1.basics import Bytes
from mixcode.models.bytes.v1.predictor import TreeWalker, window_size
from mixcode.models.trained.v1.prior import LARGEST_FILE, RECORD_SIZE, Prior, pack_prior, read_prior
from mixcode.plugin import PredictorBlueprint, default_fenv


class TrainedModel:
    """Codes each record as if it came next after the samples. It never changes."""

    dtype = np.uint8
    alphabet = 256
    block_size = RECORD_SIZE

    def __init__(self, prior: Prior | None = None) -> None:
        if not isinstance(prior, Prior):
            raise ArgumentError("a trained model comes from mixcode.train or mixcode.load_trained")
        self._prior = prior

    @property
    def name(self) -> str:
        """What its records, and errors about them, call it."""
        return hashlib.sha256(self.side_data()).hexdigest()[:4]

    def settings(self) -> None:
        return None

    def side_data(self) -> bytes:
        return self._prior.digest

    def memory(self, count: int) -> int:
        return len(self._prior.content) + count

    def start(self) -> Prior:
        return self._prior

    def code(self, channel: Channel, symbols: Bytes) -> None:
        self._prior.code(channel, symbols)

    def predictor(self) -> "TrainedPredictor":
        """A `BytePredictor` that starts from what was learnt. A reader must be given it again."""
        return TrainedPredictor(self)

    def to_bytes(self) -> bytes:
        return pack_prior(self._prior)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model, which holds the samples themselves, for its owner alone to read. An
        older file at the path stays whole if this fails."""
        if os.path.exists(path) and not os.path.isfile(path):  # a pipe or a device stays one
            Path(path).write_bytes(self.to_bytes())
            return
        target = Path(os.path.realpath(path))
        descriptor, partial = tempfile.mkstemp(".part", ".mixcode-", target.parent)
        try:
            with open(descriptor, "wb") as file:
                file.write(self.to_bytes())
                file.flush()
                os.fsync(descriptor)
            os.replace(partial, target)
        finally:
            Path(partial).unlink(missing_ok=True)

    def __reduce__(self) -> tuple[Any, ...]:
        return _from_bytes, (self.to_bytes(),)

    def __repr__(self) -> str:
        return f"<trained model {self.name}>"


class TrainedPredictor(PredictorBlueprint):
    alphabet = 256

    def __init__(self, trained: TrainedModel) -> None:
        self._trained = trained

    def start(self) -> TreeWalker:
        return self._trained.start().walker()

    def arguments(self) -> None:
        return None

    def side_data(self) -> bytes:
        return self._trained.side_data()

    def memory(self, count: int) -> int:
        return self._trained.memory(window_size(0))

    def __repr__(self) -> str:
        return f"{self._trained!r}.predictor()"


@default_fenv
def _from_bytes(file: bytes) -> TrainedModel:
    return TrainedModel(read_prior(file))


def load_trained(path: str | os.PathLike[str]) -> TrainedModel:
    """The model that `save` wrote."""
    with open(path, "rb") as file:
        return _from_bytes(file.read(LARGEST_FILE))
