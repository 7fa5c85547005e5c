"""The expected length L_E of a message, and its derivatives."""
