"""The page on which a person answers an interview. Its routes are internal."""
