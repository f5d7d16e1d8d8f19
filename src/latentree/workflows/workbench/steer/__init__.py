"""Interviews about a project's table."""
