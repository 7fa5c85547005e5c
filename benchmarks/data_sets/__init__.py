"""What held_out.py makes, and from which packages."""
