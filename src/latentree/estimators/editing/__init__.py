"""Change a fitted model by hand, or search on from it. The workbench comes through here too."""
