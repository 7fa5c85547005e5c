"""Where every bit of a message goes."""

import math
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from bitarray import bitarray
from numpy.typing import NDArray

from mixcode.compiler.labels import label_text
from mixcode.compiler.objects.proxies import compiled
from mixcode.display import Displayed, Rows, draw_bars
from mixcode.entropy.meters import Meter
from mixcode.entropy.writer import interval_bits, message
from mixcode.fenv import default_fenv
from mixcode.runtime.given import conditioned, given_array
from mixcode.runtime.inputs.symbols import as_symbols
from mixcode.runtime.messages.stack import Stack
from mixcode.runtime.modelling.kinds import is_for_stacks
from mixcode.runtime.modelling.states import alphabet
from mixcode.runtime.started import drive, driver_for


@dataclass(frozen=True)
class Ledger(Displayed):
    """`coded_bits` is the sum of the `parts`, `rounding_bits` and `termination_bits`."""

    parts: dict[str, float]  # the ideal bits under each label, from the model's own probabilities
    termination_bits: float  # to end on a whole bit of a prefix-free code: at least 0, and under 2
    coded_bits: int  # the length of the real message
    # Each symbol's share of the "data" part; None if the code does not mark its symbols.
    symbol_bits: NDArray[np.float64] | None = field(repr=False, compare=False)
    message: bitarray | None = field(default=None, repr=False, compare=False)  # as from `encode`

    @property
    def ideal_bits(self) -> float:
        return math.fsum(self.parts.values())

    @property
    def ideal_nats(self) -> float:
        return self.ideal_bits * math.log(2)

    @property
    def parts_nats(self) -> dict[str, float]:
        return {label: bits * math.log(2) for label, bits in self.parts.items()}

    @property
    def rounding_bits(self) -> float:
        """What 32-bit shares, floors and escapes change. It has a sign."""
        return self.coded_bits - self.termination_bits - self.ideal_bits

    def _table(self) -> tuple[Rows, str]:
        rows = [*self.parts.items(), ("ideal", self.ideal_bits), ("rounding", self.rounding_bits)]
        rows += [("termination", self.termination_bits), ("coded", self.coded_bits)]
        cells = ((label, f"{bits:z.6f}", f"{bits * math.log(2):z.6f}") for label, bits in rows)
        return [("", "bits", "nats"), *cells], "<>>"

    def _draw(self, figure: Any) -> None:
        draw_bars(figure.subplots(), self.parts, "z,.2f", "data", "ideal bits")
        figure.suptitle(f"{self.ideal_bits:z,.2f} ideal bits, {self.coded_bits:,} coded")


class _MeteredStack(Stack):
    """What is popped counts as a refund."""

    def __init__(self) -> None:
        super().__init__()
        self.lines: dict[str, list[float]] = {}
        self._line = "data"

    def label(self, name: str) -> str:
        outer, self._line = self._line, name
        return outer

    def push(self, symbols: Any, model: Any) -> None:
        super().push(symbols, model)
        self._book(symbols, model, 1)

    def pop(self, model: Any, count: Any = (), dtype: Any = None) -> Any:
        self._book(symbols := super().pop(model, count, dtype), model, -1)
        return symbols

    def _book(self, symbols: Any, model: Any, sign: int) -> None:
        if not is_for_stacks(model):
            self.lines.setdefault(self._line, []).append(sign * measure(symbols, model).ideal_bits)


@default_fenv
def measure(symbols: Any, model: Any, *, given: Any = None) -> Ledger:
    """Encode the symbols, and account for every bit. `given` is what the reader has already."""
    path = isinstance(given, str | PathLike) and Path(given)
    if path and (isinstance(symbols, bytes) or path.suffix != ".npy"):
        given = as_symbols(path.read_bytes())
        given = np.unpackbits(given) if alphabet(model) == 2 else given
    model = model if given is None else conditioned(model, as_symbols(given_array(given)))
    array = as_symbols(symbols)
    if is_for_stacks(model):
        stack = _MeteredStack()
        stack.push(array, model)
        parts = {label: math.fsum(bits) for label, bits in stack.lines.items()}
        return Ledger(parts, 0.0, len(stack), None, stack.finish())
    meter = compiled(Meter(array.size))
    drive(driver_for(model), meter, array)
    if meter.unbooked or not meter.lines:
        meter.book()
    labels = map(label_text, meter.labels[: meter.lines].tolist())
    parts = dict(zip(labels, meter.sums[: meter.lines].sum(axis=1).tolist(), strict=True))
    bits = message(meter)
    singly = meter.symbol_bits.reshape(array.shape) if meter.position == array.size else None
    return Ledger(parts, max(len(bits) - interval_bits(meter), 0.0), len(bits), singly, bits)
