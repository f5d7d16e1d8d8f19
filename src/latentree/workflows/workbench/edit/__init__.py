"""The tree on screen, and changing it by hand."""
