"""Whole jobs, which the command and the page both call."""
