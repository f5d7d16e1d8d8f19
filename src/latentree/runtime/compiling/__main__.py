"""Compile every kernel that is not yet kept for this machine."""

import sys

from latentree.runtime.compiling.building import build

sys.exit(0 if build("latentree") else "Some of latentree's kernels could not be built and kept.")
