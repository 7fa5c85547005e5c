"""Level 0 for bytes: a Burrows–Wheeler transform under static tables. `v1` is its format."""
