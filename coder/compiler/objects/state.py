"""Copying one native object's state into another."""

from typing import Any

from mixcode.compiler.marks import Marked


@Marked
def restore(target: Any, saved: Any) -> None:
    """Give `target` the state of `saved`, a copy of it made in Python.

    The backend writes this function from the objects' layout.
    """
    raise TypeError("only native objects can be restored")
