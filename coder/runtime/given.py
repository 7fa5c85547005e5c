"""A model that is conditional on a reference, which the reader has too."""

from typing import Any

from numpy.typing import NDArray

from mixcode.errors import ArgumentError, SymbolError
from mixcode.runtime.messages.coders import Encoder
from mixcode.runtime.modelling.kinds import Forking
from mixcode.runtime.started import is_predictor, start


def conditioned(model: Any, reference: NDArray[Any]) -> Any:
    """What the model's `given` makes of the reference's symbols, or else a started copy of a
    predictor that has seen them. The model itself is not changed."""
    if callable(getattr(type(model), "given", None)):
        return model.given(reference)
    if not is_predictor(model):
        name = type(model.origin() if isinstance(model, Forking) else model).__name__
        raise ArgumentError(
            f"{name} cannot be given a reference: it is not a predictor, and has no `given` method"
        )
    if isinstance(model, Forking) and hasattr(model, "pieces"):
        return model  # a distribution learns nothing, and its parameters are for what follows
    running = start(model)
    try:
        Encoder().write(reference, running)
    except SymbolError as error:
        raise SymbolError(f"in the reference, {error}") from None
    return running
