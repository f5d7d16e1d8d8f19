"""Compiled routines. They take arrays, return arrays, and run without the interpreter lock.

A message holds one number for each state of a node, padded with zeros to a multiple of `LANES`,
so that states are the vector dimension. `docs/methods.md` explains the scheme.
"""
