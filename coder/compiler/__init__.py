"""Compiles ordinary functions and classes, nested freely, into one loop of machine code.

The front end never imports Numba, so a run that finds its code on disk starts quickly:

- `marks`: the decorators that say what is compiled
- `fingerprint`: a function's or class's name, or a hash of all the source that it reaches
- `layout`, `packing`: an object's fields as 8-byte cells that machine code can address
- `proxies`, `calls`: Python's view of packed objects, and its calls into machine code
- `labels`, `state`: ledger labels as numbers, and copying one object's state into another
- `store`, `machine_code`, `loader`: finding machine code, and loading it
- `prebuilt`, `prebuilding`: the machine code in a wheel, and making it
- `on_demand`, `cache`: compiling on first use, and keeping the result on disk
- `operands`: what an intrinsic is written with

`backend` is imported only to compile, and is the one place that touches Numba's internals.
"""

from mixcode.compiler import calls  # noqa: F401 (makes marked functions callable)
