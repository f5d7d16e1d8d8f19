"""Speed, memory and accuracy targets. `docs/benchmarks.md` holds the current figures."""
