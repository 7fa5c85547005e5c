"""Compiles ordinary functions and classes, nested freely, into one loop of machine code.

The front end never imports Numba, so a run that finds its code on disk starts quickly. `backend` is
imported only to compile, and is the one place that touches Numba's internals.
"""

from mixcode.compiler import calls  # noqa: F401 (makes marked functions callable)
