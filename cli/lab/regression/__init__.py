"""`mixlab fit` and `mixlab restore`: a column as a message."""
