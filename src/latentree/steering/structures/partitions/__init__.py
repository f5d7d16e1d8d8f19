"""What clusterings and segmentations share: partitions of rows, under pairwise constraints."""
