"""What the page shows of a model: its latents, columns and rows, and what follows from answers."""
