"""What each survey tool adds to its exports: further header rows, and columns of its own."""
