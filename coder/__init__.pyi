from typing import TYPE_CHECKING

if TYPE_CHECKING:  # so that mypy checks these modules after those that import this one
    from mixcode.comparison import Comparison as Comparison
    from mixcode.comparison import compare as compare
    from mixcode.compiler.marks import Constant as Constant
    from mixcode.compiler.marks import kernel as kernel
    from mixcode.compiler.marks import native as native
    from mixcode.compiler.objects.proxies import compiled as compiled
    from mixcode.container.arrays.reading import decompress_array as decompress_array
    from mixcode.container.arrays.writing import compress_array as compress_array
    from mixcode.container.description import Description as Description
    from mixcode.container.description import describe as describe
    from mixcode.container.naming.notation import load_model as load_model
    from mixcode.container.oneshot import compress as compress
    from mixcode.container.oneshot import decompress as decompress
    from mixcode.container.pipeline.blocks import file_symbols as file_symbols
    from mixcode.container.pipeline.recovery import Loss as Loss
    from mixcode.container.pipeline.recovery import recover as recover
    from mixcode.errors import *  # noqa: F403
    from mixcode.grid import round_to_grid as round_to_grid
    from mixcode.models.trained.model import load_trained as load_trained
    from mixcode.models.trained.training import train as train
    from mixcode.protocol.interfaces import Channel as Channel
    from mixcode.protocol.interfaces import Code as Code
    from mixcode.protocol.interfaces import Predictor as Predictor
    from mixcode.runtime.messages.bare import Decoder as Decoder
    from mixcode.runtime.messages.bare import Encoder as Encoder
    from mixcode.runtime.messages.bare import decode as decode
    from mixcode.runtime.messages.bare import encode as encode
    from mixcode.runtime.messages.check import check_model as check_model
    from mixcode.runtime.messages.ledger import Ledger as Ledger
    from mixcode.runtime.messages.ledger import measure as measure
    from mixcode.runtime.messages.stack import Stack as Stack
    from mixcode.runtime.modelling.states import alphabet as alphabet
    from mixcode.runtime.started import start as start
    from mixcode.streams.file import open as open
    from mixcode.streams.file import register_fsspec as register_fsspec
    from mixcode.streams.incremental import Compressor as Compressor
    from mixcode.streams.incremental import Decompressor as Decompressor
    from mixcode.tables.interface import compress_table as compress_table
    from mixcode.tables.interface import decompress_table as decompress_table
    from mixcode.tables.interface import open_table as open_table
    from mixcode.tables.interface import scan_table as scan_table
