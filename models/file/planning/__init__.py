"""Which bytes of a block the encoder codes as arrays. The outcome is sent, so it may change."""
