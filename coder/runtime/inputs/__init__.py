"""Users' symbols as arrays with the same values, and of the type that a model takes."""
