"""Arithmetic coding with probability models as plug-ins."""

import importlib

from mixcode import fenv  # noqa: F401 (first, because it guards the other imports)
from mixcode.compiler.marks import Constant, kernel, native
from mixcode.compiler.proxies import compiled
from mixcode.container.arrays import compress_array, decompress_array
from mixcode.container.description import Description, describe
from mixcode.container.naming.notation import load_model
from mixcode.container.oneshot import compress, decompress
from mixcode.container.pipeline.blocks import file_symbols
from mixcode.container.pipeline.recovery import Loss, recover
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
from mixcode.protocol.interfaces import Channel, Code, Predictor
from mixcode.runtime.bare import Decoder, Encoder, decode, encode
from mixcode.runtime.check import check_model
from mixcode.runtime.ledger import Ledger, measure
from mixcode.runtime.started import start
from mixcode.runtime.support import alphabet
from mixcode.streams.file import open, register_fsspec
from mixcode.streams.incremental import Compressor, Decompressor

__all__ = [
    "ArgumentError",
    "ArgumentTypeError",
    "Channel",
    "Code",
    "Compressor",
    "Constant",
    "DamagedError",
    "Decoder",
    "Decompressor",
    "Description",
    "DivergenceError",
    "Encoder",
    "ForeignError",
    "FormatError",
    "Ledger",
    "LimitError",
    "Loss",
    "MissingExtraError",
    "MissingModelError",
    "MixcodeError",
    "ModelError",
    "PredictionError",
    "Predictor",
    "SymbolError",
    "TruncatedError",
    "VersionError",
    "alphabet",
    "check_model",
    "compiled",
    "compress",
    "compress_array",
    "decode",
    "decompress",
    "decompress_array",
    "describe",
    "encode",
    "file_symbols",
    "kernel",
    "load_model",
    "measure",
    "native",
    "open",
    "recover",
    "register_fsspec",
    "round_to_grid",
    "start",
]


def __getattr__(name: str) -> object:
    """These modules need an optional extra, so each is imported only when it is named."""
    if name not in ("numcodecs", "xarray", "zarr"):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return importlib.import_module(f"{__name__}.{name}")
