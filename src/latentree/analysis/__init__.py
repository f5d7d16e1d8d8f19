"""Numbers and text for people."""
