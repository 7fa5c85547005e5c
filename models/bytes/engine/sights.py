"""A sight is a row of integers: what the cursor tells the network about one byte."""

from typing import Any

import numpy as np

from mixcode import kernel
from mixcode.models.bytes.engine.basics import at, scramble

RISK = 0  # that the flagged guess is wrong, of 2**32; 0 if there is no flag
FLAGGED = 1
LONG, LONG_TRUST, SHORT, SHORT_TRUST, ABOVE = range(2, 7)
HASHES = 7  # one for each counted context, then one for each direct context
WIDTH = 32


@kernel
def key(sight: Any, context: int, page: int) -> Any:
    return scramble(np.uint64(at(sight, HASHES + context)) + np.uint64(page))
