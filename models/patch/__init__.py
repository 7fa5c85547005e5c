"""Bytes given a reference: copies, their edits, and literals under a model that has seen it."""
