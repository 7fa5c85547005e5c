"""Compiling every built-in path ahead of its use: into the cache, or into a wheel. `jobs` is the
list of those paths, `inputs` what they are tried on, and `pool` runs them."""
