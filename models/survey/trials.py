"""What a code really takes, for a writer that tries several."""

from collections.abc import Callable
from typing import Any

from mixcode import Channel
from mixcode.entropy.writer import message, new_writer

Code = Callable[[Channel, Any], None]


def coded_bits(code: Code, symbols: Any) -> int:
    code(writer := new_writer(), symbols.copy())
    return len(message(writer))
