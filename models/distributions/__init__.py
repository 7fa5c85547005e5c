"""Fixed distributions, with parameters that broadcast against the symbols."""
