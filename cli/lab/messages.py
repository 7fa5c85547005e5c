"""`mixlab` reports no length but that of a message which it has decoded."""

from typing import Any

import mixcode


def decoded_ledger(symbols: Any, model: Any) -> "mixcode.Ledger":
    ledger = mixcode.measure(symbols, model)
    if (mixcode.decode(ledger.message, model, len(symbols), symbols.dtype) != symbols).any():
        raise mixcode.ModelError("the message did not decode to what was coded")
    return ledger
