"""Every error that mixcode raises, by cause."""

from collections.abc import Iterator as _Iterator  # mixcode exports every public name here
from contextlib import contextmanager as _contextmanager


class MixcodeError(Exception):
    """The base of all of mixcode's errors."""

    @classmethod
    @_contextmanager
    def instead_of(cls, *causes: type[Exception], why: str) -> _Iterator[None]:
        """Raise this in place of any of the `causes`, whose message follows `why`."""
        try:
            yield
        except causes as error:
            raise cls(f"{why}: {error}") from error


class ArgumentError(MixcodeError, ValueError):
    """An argument has a value that cannot be used."""


class ArgumentTypeError(MixcodeError, TypeError):
    """An argument is the wrong kind of thing."""


class SymbolError(ArgumentError):
    """A symbol is outside the alphabet, off the grid, or has probability zero."""


class PredictionError(ArgumentError):
    """A model's prediction is not a probability distribution."""


class ModelError(ArgumentTypeError):
    """An object does not follow the model interface, or cannot be compiled."""


class MissingModelError(MixcodeError, ValueError):
    """The model that a name or a file asks for is not installed, or was not passed."""


class MissingExtraError(MixcodeError, ImportError):
    """A feature needs one of mixcode's optional extras."""


class LimitError(MixcodeError):
    """The work needs more memory or output than is allowed."""


class FormatError(MixcodeError):
    """The input cannot be decoded."""


class ForeignError(FormatError):
    """The input is not a mixcode file."""


class VersionError(FormatError):
    """The input needs another version of mixcode or of its model."""


class DamagedError(FormatError):
    """The input is not what an encoder wrote with this model."""


class TruncatedError(FormatError, EOFError):
    """The input ends too early."""


class DivergenceError(DamagedError):
    """In checked mode: the decoder's model differs from the encoder's in symbols `start:stop`."""

    start = stop = 0
