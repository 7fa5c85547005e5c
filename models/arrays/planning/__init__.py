"""How the writer makes its choices. No reader imports this, and none of it is format.

- `planner`: answers the questions of `v1.planner`, by way of the rest
- `structure`: finds columns, masks, grids, steps and trends
- `methods`: estimates and trials of the ways to code a plane
- `lossy`: what `max_error` rounds, and what it keeps
- `measures`: of a plane, beyond those in `models.survey`

All of it is exact arithmetic in a fixed order, so that every CPU writes the same bytes.
"""
