"""The range coder, as channels that models are written against.

A message is an interval of [0, 1). Coding a value narrows it to that value's share. The coder keeps
64 bits of the interval's `low` end and of its width, `range`:

- A share is given in 32 bits, as `0 <= low < high <= TOTAL`.
- Each end is scaled by a 128-bit product, so neighbouring shares tile the interval exactly.
- `2**32 <= range < 2**64` between steps, so the smallest share is never empty. When `range` falls
  below that, 32 bits move out (or in).
- The first `range` is 2**32, which stands for all of [0, 1): one leading zero word is never sent.

`Writer` encodes, `Reader` decodes, `Meter` encodes and keeps accounts, and `Trial` only adds up
ideal lengths. A model calls the same methods on all four.
"""
