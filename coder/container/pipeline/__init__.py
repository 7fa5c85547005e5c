"""Blocks on their way to a file and back: coding, threads, limits and recovery."""
