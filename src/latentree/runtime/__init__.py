"""How work runs: threads, dask, checkpoints, compiling and atomic writes."""
