"""Reading tables, and fitting and reporting models."""
