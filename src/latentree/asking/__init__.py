"""What the terminal and the page share: cards, snapshots, wording, and an interview's outcome."""
