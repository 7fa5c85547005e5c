"""The writer's choices at level 0, and its suffix sort. None of this is format."""
