"""The fields of `ctx`, a row of integers: what the context model tells the mixer about a byte."""

FLAG_MISS = 0  # the probability that FLAG_BYTE is wrong, of 2**32; 0 if there is no flag
FLAG_BYTE = 1
LONG, LONG_STATE, SHORT, SHORT_STATE, ABOVE = range(2, 7)
HASHES = 7  # one for each counted context, then one for each direct context
WIDTH = 32
