"""Arithmetic coding with probability models as plug-ins.

A name's module is imported when it is first used, to keep start-up short.
"""

import importlib
from typing import TYPE_CHECKING

from mixcode import fenv  # noqa: F401 (first, because it guards the other imports)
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

if TYPE_CHECKING:
    from mixcode.compiler.marks import Constant, kernel, native
    from mixcode.compiler.objects.proxies import compiled
    from mixcode.container.arrays import compress_array, decompress_array
    from mixcode.container.description import Description, describe
    from mixcode.container.naming.notation import load_model
    from mixcode.container.oneshot import compress, decompress
    from mixcode.container.pipeline.blocks import file_symbols
    from mixcode.container.pipeline.recovery import Loss, recover
    from mixcode.grid import round_to_grid
    from mixcode.models.trained import load_trained, train
    from mixcode.protocol.interfaces import Channel, Code, Predictor
    from mixcode.runtime.messages.bare import Decoder, Encoder, decode, encode
    from mixcode.runtime.messages.check import check_model
    from mixcode.runtime.messages.ledger import Ledger, measure
    from mixcode.runtime.messages.stack import Stack
    from mixcode.runtime.modelling.support import alphabet
    from mixcode.runtime.started import start
    from mixcode.streams.file import open, register_fsspec
    from mixcode.streams.incremental import Compressor, Decompressor
    from mixcode.tables.interface import compress_table, decompress_table, open_table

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
    "Stack",
    "SymbolError",
    "TruncatedError",
    "VersionError",
    "alphabet",
    "check_model",
    "compiled",
    "compress",
    "compress_array",
    "compress_table",
    "decode",
    "decompress",
    "decompress_array",
    "decompress_table",
    "describe",
    "encode",
    "file_symbols",
    "kernel",
    "load_model",
    "load_trained",
    "measure",
    "native",
    "open",
    "open_table",
    "recover",
    "register_fsspec",
    "round_to_grid",
    "start",
    "train",
]

_NAMES_IN = {
    "compiler.marks": "Constant kernel native",
    "compiler.objects.proxies": "compiled",
    "container.arrays": "compress_array decompress_array",
    "container.description": "Description describe",
    "container.naming.notation": "load_model",
    "container.oneshot": "compress decompress",
    "container.pipeline.blocks": "file_symbols",
    "container.pipeline.recovery": "Loss recover",
    "grid": "round_to_grid",
    "models.trained": "load_trained train",
    "protocol.interfaces": "Channel Code Predictor",
    "runtime.messages.bare": "Decoder Encoder decode encode",
    "runtime.messages.check": "check_model",
    "runtime.messages.ledger": "Ledger measure",
    "runtime.messages.stack": "Stack",
    "runtime.started": "start",
    "runtime.modelling.support": "alphabet",
    "streams.file": "open register_fsspec",
    "streams.incremental": "Compressor Decompressor",
    "tables.interface": "compress_table decompress_table open_table",
}
_HOMES = {name: module for module, names in _NAMES_IN.items() for name in names.split()}
_MODULES = ("exact", "grid", "lanes", "models")
_NEED_EXTRAS = ("numcodecs", "xarray", "zarr")


def __getattr__(name: str) -> object:
    if name in _MODULES + _NEED_EXTRAS:
        return importlib.import_module(f"{__name__}.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    globals()[name] = getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return sorted({*globals(), *_HOMES, *_MODULES})
