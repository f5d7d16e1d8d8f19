"""A set of tags for each row."""
