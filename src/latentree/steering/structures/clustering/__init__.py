"""Groups of rows, from answers about pairs."""
