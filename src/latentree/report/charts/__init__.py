"""Charts of a study: `data` prepares them, for `pictures` (SVG) and `plots` (matplotlib)."""
