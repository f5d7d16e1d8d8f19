"""Exact inference and EM on a tree."""
