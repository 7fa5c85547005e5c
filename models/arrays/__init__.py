"""The model of numeric arrays.

- `model`, `tolerance`: `ArrayModel` and its arguments
- `v1`, `v2`: the frozen formats, which are all that a reader runs
- `planning`: the writer's choices, which are free to change
"""

from mixcode.models.arrays.model import ArrayModel

__all__ = ["ArrayModel"]
