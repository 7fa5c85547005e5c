"""The public functions and classes that write, read and measure bare bits."""
