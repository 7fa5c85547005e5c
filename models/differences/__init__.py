"""An array, given an older one of the same shape and dtype."""
