"""Check how a table is read and what its columns mean, and change either."""
