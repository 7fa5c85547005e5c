"""The parts that the built-in models are made from, for plug-ins that need more than `predict`
and `update`. The plug-in guide explains them."""

from mixcode.compiler.marks import by_class, intrinsic, lazy
from mixcode.entropy.meters import Trial
from mixcode.protocol.predictions import (
    NEARLY_ONE,
    chance_of_one,
    contiguous,
    spread,
    surprisal,
    transmit,
    unchanged,
)
from mixcode.protocol.rows import MAX_ALPHABET, Logits, Weights
from mixcode.protocol.shares import TOTAL, up_to
from mixcode.runtime.direct import Batch, Direct, range_check
from mixcode.runtime.loop import code_symbols
from mixcode.runtime.started import Blueprint, PredictorBlueprint, is_predictor
from mixcode.runtime.states import renewable, working_copy
from mixcode.runtime.support import Support, support
from mixcode.runtime.symbols import as_symbols, flat_piece, pieces, position

__all__ = [
    "MAX_ALPHABET",
    "NEARLY_ONE",
    "TOTAL",
    "Batch",
    "Blueprint",
    "Direct",
    "Logits",
    "PredictorBlueprint",
    "Support",
    "Trial",
    "Weights",
    "as_symbols",
    "by_class",
    "chance_of_one",
    "code_symbols",
    "contiguous",
    "flat_piece",
    "intrinsic",
    "is_predictor",
    "lazy",
    "pieces",
    "position",
    "range_check",
    "renewable",
    "spread",
    "support",
    "surprisal",
    "transmit",
    "unchanged",
    "up_to",
    "working_copy",
]
