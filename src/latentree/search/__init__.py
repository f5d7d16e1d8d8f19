"""EAST search for a latent tree, and latent class analysis on the same kernels."""
