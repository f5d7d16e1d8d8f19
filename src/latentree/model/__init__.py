"""The latent tree: its shape, leaves, inference and files."""
