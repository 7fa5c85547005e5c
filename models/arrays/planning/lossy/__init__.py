"""What `max_error` rounds, and which values it keeps as they are."""
