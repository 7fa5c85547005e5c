"""Compiles ordinary functions and classes, nested freely, into one loop of machine code.

The front end never imports Numba, so a run that finds its code on disk starts quickly:

- `marks`: the decorators that say what is compiled
- `fingerprint`: a function's or class's name, or a hash of all the source that it reaches
- `objects`: fields as cells that machine code can address, and Python's view of them
- `calls`, `labels`: calls into machine code, and ledger labels as numbers
- `storage`: finding machine code, in a wheel or on disk, and else compiling it
- `operands`: what an intrinsic is written with

`backend` is imported only to compile, and is the one place that touches Numba's internals.
"""

from mixcode.compiler import calls  # noqa: F401 (makes marked functions callable)
