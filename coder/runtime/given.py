"""A model that is conditional on a reference, which the reader has too."""

import os
from typing import Any

import numpy as np
from numpy.lib.format import open_memmap

from mixcode.errors import ArgumentError, SymbolError
from mixcode.runtime.inputs.symbols import Array, as_symbols
from mixcode.runtime.messages.coders import Encoder
from mixcode.runtime.modelling.kinds import Forking
from mixcode.runtime.started import is_predictor, start


def given_array(given: Any) -> Array:
    """From symbols, or from the path of a .npy file, which is mapped."""
    if not isinstance(given, str | os.PathLike):
        return as_symbols(given, keep_mask=True)
    refusal = f"the reference {given} is no .npy file of numbers"
    with ArgumentError.instead_of(ValueError, why=refusal):
        return np.asarray(open_memmap(given, "r", max_header_size=1 << 20))


def conditioned(model: Any, reference: Array) -> Any:
    """What the model's `given` makes of the reference's symbols, or else a started copy of a
    predictor that has seen them. The model itself is not changed."""
    if callable(getattr(type(model), "given", None)):
        return model.given(reference)
    if not is_predictor(model):
        name = type(model.origin() if isinstance(model, Forking) else model).__name__
        raise ArgumentError(f"{name} cannot be given a reference, as a level or a predictor can")
    if isinstance(model, Forking) and hasattr(model, "pieces"):
        return model  # a distribution learns nothing, and its parameters are for what follows
    running = start(model)
    try:
        Encoder().write(reference, running)
    except SymbolError as error:
        raise SymbolError(f"in the reference, {error}") from None
    return running
