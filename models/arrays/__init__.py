"""The model of numeric arrays."""
