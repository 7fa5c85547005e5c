"""The model of numeric arrays.

- `model`, `tolerance`: `ArrayModel` and its arguments
- `v1`: the frozen format, which is all that a reader runs
- `planning`: the writer's choices, which are free to change
"""
