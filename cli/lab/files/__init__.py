"""`mixlab explain`: where the bits of a file go."""
