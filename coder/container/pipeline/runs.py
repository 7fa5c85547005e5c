"""A run: flushed blocks in a row, which one started model codes without forgetting."""

from typing import Any

from mixcode.container.format.header import Header
from mixcode.container.format.records import Record
from mixcode.container.naming.resolving import reader_model
from mixcode.errors import DamagedError
from mixcode.runtime.started import is_predictor, start


def can_carry_on(model: Any) -> bool:
    return getattr(model, "carries_on", False) is True or is_predictor(model)


class Run:
    """A reader's side."""

    def __init__(self) -> None:
        self._model: Any = None
        self._expected: tuple[int, int] | None = None  # the next block's offset and `carried`

    def model_for(self, header: Header, record: Record, supplied: Any) -> Any:
        expected, self._expected = self._expected, None  # a failure spoils the model
        if not header.carried:
            model = reader_model(header, record, supplied)
            if not can_carry_on(model):
                raise DamagedError("names a model that cannot carry on")
            self._model = start(model)
        elif (header.offset, header.carried) != expected:
            raise DamagedError("carries on from a block that is missing")
        return self._model

    def pass_over(self, header: Header) -> None:
        self._expected = header.offset + header.size, (header.carried or 0) + header.literals
