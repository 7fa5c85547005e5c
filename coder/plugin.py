"""The parts that the built-in models are made from, as docs/parts.md describes them."""

from mixcode.compiler.marks import by_class, lazy
from mixcode.compiler.objects.state import restore
from mixcode.entropy.meters import Trial
from mixcode.entropy.rans import TABLE_LANES, TableCode, Tokens
from mixcode.fenv import default_fenv
from mixcode.protocol.interfaces import DEFAULT_MEMORY_LIMIT
from mixcode.protocol.leaves import Leaf, Strings
from mixcode.protocol.predictions import NEARLY_ONE, chance_of_one, contiguous, spread, surprisal
from mixcode.protocol.rows import MAX_ALPHABET, Logits, Weights
from mixcode.protocol.shares import TOTAL, up_to
from mixcode.repeats.copies import Copies
from mixcode.repeats.search import find_repeats
from mixcode.runtime.cores import own_threads
from mixcode.runtime.direct import Batch, Direct, range_check
from mixcode.runtime.inputs.symbols import as_symbols, flat_piece, pieces, position
from mixcode.runtime.modelling.loop import code_symbols
from mixcode.runtime.modelling.states import renewable, working_copy
from mixcode.runtime.modelling.support import support
from mixcode.runtime.started import Blueprint, PredictorBlueprint, is_predictor

__all__ = [
    "DEFAULT_MEMORY_LIMIT",
    "MAX_ALPHABET",
    "NEARLY_ONE",
    "TABLE_LANES",
    "TOTAL",
    "Batch",
    "Blueprint",
    "Copies",
    "Direct",
    "Leaf",
    "Logits",
    "PredictorBlueprint",
    "Strings",
    "TableCode",
    "Tokens",
    "Trial",
    "Weights",
    "as_symbols",
    "by_class",
    "chance_of_one",
    "code_symbols",
    "contiguous",
    "default_fenv",
    "find_repeats",
    "flat_piece",
    "is_predictor",
    "lazy",
    "own_threads",
    "pieces",
    "position",
    "range_check",
    "renewable",
    "restore",
    "spread",
    "support",
    "surprisal",
    "up_to",
    "working_copy",
]
