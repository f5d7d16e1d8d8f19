"""A tree of the rows, from odd ones out."""
