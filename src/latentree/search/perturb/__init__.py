"""Escape local optima: perturb a tree, and search again."""
