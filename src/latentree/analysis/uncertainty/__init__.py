"""Standard errors, identification and the bootstrap."""
