"""The Gaussian process that classification and tagging share."""
