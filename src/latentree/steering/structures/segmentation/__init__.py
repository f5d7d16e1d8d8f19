"""One of a latent tree's divisions of the rows."""
