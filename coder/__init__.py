"""Arithmetic coding with probability models as plug-ins."""

from mixcode.bare import Decoder, Encoder, decode, encode
from mixcode.compiler.calls import compiled
from mixcode.compiler.marks import Constant, kernel, native
from mixcode.errors import (
    ArgumentError,
    ArgumentTypeError,
    DamagedError,
    DivergenceError,
    ForeignError,
    FormatError,
    LimitError,
    MissingExtraError,
    MissingModelError,
    MixcodeError,
    ModelError,
    PredictionError,
    SymbolError,
    TruncatedError,
    VersionError,
)
from mixcode.grid import round_to_grid
from mixcode.ledger import Ledger, measure
from mixcode.running.started import start
from mixcode.running.support import alphabet

__all__ = [
    "ArgumentError",
    "ArgumentTypeError",
    "Constant",
    "DamagedError",
    "Decoder",
    "DivergenceError",
    "Encoder",
    "ForeignError",
    "FormatError",
    "Ledger",
    "LimitError",
    "MissingExtraError",
    "MissingModelError",
    "MixcodeError",
    "ModelError",
    "PredictionError",
    "SymbolError",
    "TruncatedError",
    "VersionError",
    "alphabet",
    "compiled",
    "decode",
    "encode",
    "kernel",
    "measure",
    "native",
    "round_to_grid",
    "start",
]
