"""Level 0 for arrays: the two-part code, whose reader is told the model and learns nothing.

- `model`: `FastArrayModel`
- `v1`: the frozen format, which is all that a reader runs
- `planning`: the writer's choices, which are free to change
"""

from mixcode.models.fast_arrays.model import FastArrayModel

__all__ = ["FastArrayModel"]
