"""Jobs that fit and use models."""
