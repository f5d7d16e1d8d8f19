"""What the cells mean: numbers, missing codes, scales, weights, and which columns are answers."""
