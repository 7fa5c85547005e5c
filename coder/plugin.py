"""The parts that the built-in models are made from, for plug-ins that need more than `predict`
and `update`. The plug-in guide explains them."""

from mixcode.channels.base import Channel
from mixcode.channels.meters import Trial
from mixcode.channels.predictions import (
    NEARLY_ONE,
    chance_of_one,
    contiguous,
    spread,
    surprisal,
    transmit,
    unchanged,
)
from mixcode.channels.rows import MAX_ALPHABET, Logits, Weights
from mixcode.channels.shares import TOTAL, up_to
from mixcode.compiler.marks import by_class, intrinsic, lazy
from mixcode.running.loop import code_symbols
from mixcode.running.started import Blueprint, PredictorBlueprint, is_predictor
from mixcode.running.states import renewable, working_copy
from mixcode.running.support import Support, support
from mixcode.running.symbols import as_symbols, flat_piece, pieces, position

__all__ = [
    "MAX_ALPHABET",
    "NEARLY_ONE",
    "TOTAL",
    "Blueprint",
    "Channel",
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
    "renewable",
    "spread",
    "support",
    "surprisal",
    "transmit",
    "unchanged",
    "up_to",
    "working_copy",
]
