"""Files to take away: reports, rows, models, and a script that repeats the work."""
