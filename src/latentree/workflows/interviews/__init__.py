"""Jobs that hold, simulate and read interviews."""
