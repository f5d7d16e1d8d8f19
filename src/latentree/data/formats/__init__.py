"""A reader for each file format. Each gives a header and cells."""
