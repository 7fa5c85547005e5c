"""How the encoder cuts a block into pieces. The outcome is sent, so none of this is format."""
