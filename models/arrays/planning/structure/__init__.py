"""Finds the structure that is worth taking out of an array and of its planes."""
