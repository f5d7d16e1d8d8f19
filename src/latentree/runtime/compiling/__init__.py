"""Turn kernels into machine code once: as the package is built, or else when a job needs them."""
