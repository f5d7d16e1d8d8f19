"""Rows as numbers, for the structures that compare them."""
