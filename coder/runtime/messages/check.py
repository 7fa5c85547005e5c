"""Tells a plug-in's author what is wrong with it."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from mixcode.errors import FormatError, ModelError, SymbolError
from mixcode.fenv import default_fenv
from mixcode.protocol.predictions import surprisal
from mixcode.runtime.inputs.symbols import Array, as_symbols
from mixcode.runtime.messages.bare import Decoder, Encoder, decode, encode
from mixcode.runtime.messages.ledger import measure
from mixcode.runtime.modelling.kinds import require_model
from mixcode.runtime.modelling.states import PlainPredictor, alphabet, as_prediction, working_copy
from mixcode.runtime.started import is_predictor

_RANDOM_BYTES_A_SYMBOL = 32
_TRUSTED_BITS = 20  # a rarer symbol's probability may be rounded in the prediction


@default_fenv
def check_model(model: Any, symbols: Any = None, count: int = 200) -> None:
    """Raise a `ModelError` that names the first way in which the model breaks the contract.

    It is run on `symbols`, or else on `count` symbols drawn from it and as many drawn evenly.
    """
    require_model(model)
    try:
        for sample in _samples(model, count) if symbols is None else [as_symbols(symbols)]:
            _check_repeats(model, sample)
            if is_predictor(model):
                _check_predictions(model, sample.reshape(-1).tolist())
            _check_round_trip(model, sample)
    except Exception as error:
        kind = "" if isinstance(error, ModelError) else f"{type(error).__name__}: "
        raise ModelError(f"{type(model).__name__} fails its check: {kind}{error}") from error


def _samples(model: Any, count: int) -> Iterator[Array]:
    random = np.random.default_rng(0)
    if is_predictor(model):  # decoding noise draws from the model
        yield Decoder(random.bytes(_RANDOM_BYTES_A_SYMBOL * (count + 1))).read(model, (count,))
    even = random.integers(alphabet(model) or 2, size=count)
    try:
        encode(even, model)
        yield even
    except SymbolError as error:
        if not is_predictor(model):
            raise ModelError(f"pass `symbols` that it can code; {error}") from error


def _check_repeats(model: Any, symbols: Array) -> None:
    first, second = measure(symbols, model), measure(symbols, model)
    singly = first.symbol_bits is not None and second.symbol_bits is not None
    differing = np.flatnonzero(singly and first.symbol_bits != second.symbol_bits)
    if len(differing) or first != second:
        raise ModelError(
            f"two fresh runs differ from symbol {differing[0] if len(differing) else 0} on: it is "
            "not deterministic, or keeps state in a global, a class attribute or a closure, or "
            "`start` shares state between its results"
        )


def _check_predictions(model: Any, symbols: list[Any]) -> None:
    """One copy is asked once for each symbol, and the other twice."""
    copies = working_copy(model), working_copy(model)
    once, twice = (each.model if isinstance(each, PlainPredictor) else each for each in copies)
    for position, symbol in enumerate(symbols):
        bits = [surprisal(as_prediction(each.predict()), symbol) for each in (once, twice, twice)]
        if len(set(bits)) > 1:
            raise ModelError(
                f"asking again changes the prediction at position {position}: `predict` must "
                "leave learning to `update`, and copies must not share state"
            )
        claimed = once.surprisal(symbol) if hasattr(once, "surprisal") else bits[0]
        if min(claimed, bits[0]) < _TRUSTED_BITS and not abs(claimed - bits[0]) < 1e-6:
            gives = f"`surprisal` gives {claimed} bits, and `predict` {bits[0]}"
            raise ModelError(f"at position {position} {gives}")
        once.update(symbol)
        twice.update(symbol)


def _check_round_trip(model: Any, symbols: Array) -> None:
    written = (encoder := Encoder()).write(symbols, model)
    expected = written if getattr(model, "lossy", False) else symbols
    advice = "when reading, a model may use only the values that the channel has returned"
    try:
        decoded = decode(encoder.finish(), model, symbols.shape, symbols.dtype)
    except FormatError as error:
        raise ModelError(f"its own bits do not decode ({error}); {advice}") from error
    wrong = np.flatnonzero((decoded != expected) & ((decoded == decoded) | (expected == expected)))
    if len(wrong):
        raise ModelError(f"symbol {wrong[0]} decodes wrongly; {advice}, and must store each symbol")
