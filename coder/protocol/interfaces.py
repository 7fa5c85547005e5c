"""What a channel offers to a model, and what a model offers in return."""

from typing import Any, Protocol

from numpy.typing import NDArray

DEFAULT_MEMORY_LIMIT = 2048 << 20  # of a file's reader; twice what level 9 may take


class Channel(Protocol):
    """Writes, reads or measures. Each method that codes takes the value to write and returns it,
    or ignores it and returns the value read."""

    position: int  # the symbols so far, which is what progress shows

    @property
    def reading(self) -> bool: ...

    @property
    def checking(self) -> bool:
        """Whether `witness` has any effect."""

    @property
    def gapless(self) -> bool:
        """Whether any bits must read as a value that writes those very bits, as on a stack."""

    def code(self, distribution: Any, value: Any, label: Any = "") -> Any:
        """Code one value under a probability of 1, an array of weights or a distribution."""

    def bit(self, probability: float, bit: Any) -> int:
        """Code 0 or 1, given the probability of 1. Only exact 0 and 1 rule a value out."""

    def low_bits(self, value: Any, bits: Any) -> int:
        """Code the low `bits` bits of a value, up to 64, as equally likely."""

    def count(self, value: Any) -> int:
        """Code any `0 <= value < 2**63 - 1` in 2·floor(log2(value + 1)) + 1 bits (Elias gamma)."""

    def plain(self, words: NDArray[Any]) -> None:
        """Copy a flat uint32 array into the message, or fill it from there, for up to 65 bits."""

    def decide(self, ones: Any, bit: Any) -> int:
        """Code 0 or 1, where a 1 has the share `0 < ones < 2**32`. Nothing is checked."""

    def target(self) -> int:
        """When reading: a point in the next value's share. Follow it with `narrow`."""

    def estimate(self) -> int:
        """When reading: a point below 2**32 that is nearly always close to `target`, and sooner
        known. A share that is found by it must pass `holds`."""

    def holds(self, low: Any, high: Any) -> bool:
        """When reading: whether `target` lies in this share."""

    def narrow(self, low: Any, high: Any) -> None:
        """Code the value with the share `0 <= low < high <= 2**32`. Nothing is checked."""

    def impossible(self) -> None:
        """Refuse a symbol that the model rules out."""

    def label(self, label: Any) -> Any:
        """Put what follows on this line of the ledger. Gives the line before, to go back to."""

    def advance(self) -> None:
        """Mark the end of a symbol. `code` does so itself."""

    def rearrange(self, places: NDArray[Any]) -> None:
        """Tell a ledger where each of the last symbols belongs among them, if they were coded out
        of order. The int64 array is used up."""

    def reserve(self, size: int) -> None:
        """Say how many bytes are about to be allocated, so that a file cannot ask for too many."""

    def witness(self, number: Any) -> None:
        """Name a parameter that both sides must agree on, for checked mode."""


class DrivenChannel(Channel, Protocol):
    """What every channel also offers to the runtime."""

    part: int  # the ledger's line

    def ran_out(self) -> bool: ...


class Predictor(Protocol):
    """A model that states the next symbol's probabilities, and then learns the symbol."""

    def predict(self) -> Any:
        """The probability of a 1, an array of weights or a distribution."""

    def update(self, symbol: Any, /) -> None: ...


class Code(Protocol):
    """A model that sends whatever it needs to, by one method for both directions."""

    def code(self, channel: Channel, symbols: NDArray[Any], /) -> object:
        """Write the symbols, or read into them."""
