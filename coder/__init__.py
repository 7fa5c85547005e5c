"""Arithmetic coding with probability models as plug-ins."""
