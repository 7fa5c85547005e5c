"""Tables: each column is coded from earlier ones. `v1` is the format, and `planning` the search."""
