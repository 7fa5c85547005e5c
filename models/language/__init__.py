"""A pretrained language model, in exact arithmetic. `v1` is its format."""
