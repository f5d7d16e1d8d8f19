"""Files and data frames become coded columns."""
