"""The diagram of a tree."""
