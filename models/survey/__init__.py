"""What the planners of several families look for. No reader imports it, and it is no format.
All of it is exact arithmetic in a fixed order, so that every CPU writes the same bytes."""
