"""The writer's choices at level 0, and its suffix transform. None of this is format."""
