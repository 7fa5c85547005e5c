"""The ways to code a plane of keys. `dispatch` sends which one it is, and runs it."""
