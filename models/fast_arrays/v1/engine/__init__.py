"""Codes a plane of int32, one value in each of 32 lanes at a step.

- `wavefront`: which value each lane has at each step
- `history`: the recent steps, where a neighbour is one vector load away
- `settings`: what a writer chose, and its limits
- `prediction`, `residuals`: the two halves of a step
- `plane`: the loops
"""
