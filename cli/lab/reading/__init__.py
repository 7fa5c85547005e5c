"""Tables and flips, as people save and type them."""
