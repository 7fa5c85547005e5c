"""How the writer makes its plans. No reader imports this, and none of it is format.

Choices are made on samples. A pass over all values then maps them, and lists those that do not fit.

- `planner`: from a field to the plan of its column, within the tolerance, or to a surface
- `columns`: the stages for integers and for floats
- `keys`, `periods`, `rounding`: their passes over all values
- `planes`, `geometry`, `taps`, `lengths`: the engine's settings

All of it is exact arithmetic in a fixed order, so that every CPU writes the same bytes.
"""
