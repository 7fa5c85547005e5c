"""The compiled context mixer. Every constant in this package is part of the file format."""
