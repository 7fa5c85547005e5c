"""A prior for small records, learnt from samples. `v1` is its format, and `training` makes one."""
