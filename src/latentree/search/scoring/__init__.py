"""Score candidate moves, by restricted likelihood or by data completion."""
