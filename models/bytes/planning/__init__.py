"""How the encoder cuts a part into pieces and plans them. The outcome is sent, so it may change."""
