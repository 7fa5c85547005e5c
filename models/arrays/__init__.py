"""The model of numeric arrays. docs/arrays.md describes it in the order of these modules:

- `model`, `tables`: from any dtype and shape to planes of plain numbers
- `lossy`, `rounding`: the fixed grid behind `max_error`
- `floats`, `grids`, `integers`: the structure that is taken out of a plane
- `planes`, `neighbourhood`, `quantities`, `labels`: the engine for a plane, and its settings
- `engine`: the compiled predictors
- `choice`, `trial`, `survey`, `periods`, `taps`: how the encoder makes its choices
"""

from mixcode.models.arrays.model import ArrayModel

__all__ = ["ArrayModel"]
