"""The model of numeric arrays. docs/arrays.md describes it in the order of these modules:

- `model`, `parts`, `tables`, `repeats`: from any dtype and shape to planes of plain numbers
- `lossy`, `rounding`, `fills`: the fixed grid behind `max_error`, and what stays off it
- `floats`, `grids`, `integers`: the structure that is taken out of a plane
- `planes`, `neighbourhood`, `quantities`, `labels`: the engine for a plane, and its settings
- `bins`, `lookback`: two methods that need no engine of their own
- `engine`: the compiled predictors
- `choice`, `trial`, `survey`, `holes`, `periods`, `taps`: how the encoder makes its choices
"""

from mixcode.models.arrays.model import ArrayModel

__all__ = ["ArrayModel"]
