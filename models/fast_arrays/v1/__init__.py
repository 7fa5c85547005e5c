"""Level 0 for arrays, in both its versions: all that a reader runs. See docs/spec/fast-arrays.md.

Frozen: every constant, limit and order of arithmetic here is format, and old files depend on it.

- `code`: from any dtype and shape to columns of 32 or 64 bits, or to a smooth surface
- `stages`: a column as a tree of stages, which a writer's `Plan` spells out
- `walk`: between those and a channel, in compiled code
- `maps`: from keys to values
- `engine`: the stage that predicts a plane and codes it by rANS
- `syntax`: lists of numbers in the range coder
"""
