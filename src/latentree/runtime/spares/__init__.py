"""Other processes on this machine that take some of a fit's tasks."""
