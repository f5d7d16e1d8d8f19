"""The tuned numbers of hierarchies."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Settings:
    members: int = 32
    # The share of members that resampling keeps. A few moves cannot undo a collapse onto one.
    survivors: float = 1 / 4
    # The columns' log weights have a deviation that is uniform up to this.
    max_weight_scale: float = 4.0
    # The prior on [method, mobility]. The second method, diffusion, finds curved groups that the
    # features alone cut through, but says little of how far apart those lie.
    guide_prior: tuple[tuple[float, ...], ...] = ((0.45, 0.15, 0.15), (0.03, 0.04, 0.18))
    walk_neighbours: int = 8
    walk_steps: int = 24
    walk_axes: int = 24
    # For each mobility: the top splits that are sampled again, the particles that this takes, and
    # the split at which a branch is as likely to move as not. Without them, a tree over groups
    # that the features do not suggest is never found.
    top_splits: tuple[int, ...] = (16, 24, 24)
    particles: tuple[int, ...] = (2, 8, 24)
    even_split: tuple[int, ...] = (1, 5, 12)
    # The share of chosen triplets that even a good guide misses, beyond the person's errors.
    # Without it the members collapse onto one guide, and no longer show which items are in doubt.
    misfit: float = 0.2
    # Work after one answer, with features and without, in about microseconds. It is counted, not
    # timed, so that it repeats.
    guide_work: int = 27_000
    regraft_work: int = 20_000
    linkage_work: int = 12  # of one linkage, in nanoseconds for each cell of its distances
    candidates: int = 1_000  # random triplets that `propose` compares
