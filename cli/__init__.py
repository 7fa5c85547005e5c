"""The commands `mixcode` and `mixlab`."""
