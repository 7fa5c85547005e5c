"""The writer's choices, from `planner` down. No reader imports this, and none of it is format. All
of it is exact arithmetic in a fixed order, so that every CPU writes the same bytes."""
