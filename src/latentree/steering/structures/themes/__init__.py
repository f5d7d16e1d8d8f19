"""A latent tree's columns in a few themes."""
