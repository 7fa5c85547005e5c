"""Long repeats, within a block or across blocks: `search` finds them, and `copies` sends them."""
