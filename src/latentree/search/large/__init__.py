"""The search on wide and long tables."""
