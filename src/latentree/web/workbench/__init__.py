"""The routes of `latentree open`. They are internal."""
