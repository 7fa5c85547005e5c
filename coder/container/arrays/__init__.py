"""Arrays to checked files and back."""
