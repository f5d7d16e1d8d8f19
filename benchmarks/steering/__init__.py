"""Interviews, with simulated answers."""
