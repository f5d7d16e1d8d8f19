"""A map of the rows, from comparisons of distances."""
