"""The tuned numbers of question selection."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Settings:
    # Atoms' worth of candidates that are voted on at once. One at a time, Algorithm 1 would call
    # the committee for each question that it rejects.
    rejection_atoms: int = 250
    # After this many batches it takes the committee to agree on everything, or it would never end.
    rejection_batches: int = 40
    halving_atoms: int = 200  # Algorithm 2's candidates. With few, none may be uncertain
    min_uncertainty: float = 1 / 64  # its floor u0, without which it would halve for ever
    # Closed questions drawn in a row before the open ones are listed, which is slow but ends.
    max_misses: int = 200
