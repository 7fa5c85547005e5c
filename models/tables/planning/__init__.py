"""The writer's choices for a table: forms, the graph of its columns, and each one's methods."""
