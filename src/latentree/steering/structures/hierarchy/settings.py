"""The tuned numbers of hierarchies."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Settings:
    members: int = 32
    # The share of members that resampling keeps. A few moves cannot undo a collapse onto one.
    survivors: float = 1 / 4
    # The columns' log weights have a deviation that is uniform up to this.
    max_weight_scale: float = 4.0
    # The prior on [method, mobility], for Ward, average, complete and diffusion. With Ward's alone,
    # a tree that average linkage made is learnt less well. Diffusion finds curved groups that the
    # features alone cut through, but says little of how far apart those lie.
    guide_prior: tuple[tuple[float, ...], ...] = (
        (0.3, 0.1, 0.1),
        (0.12, 0.04, 0.04),
        (0.03, 0.01, 0.01),
        (0.03, 0.04, 0.18),
    )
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
    # Where a guide fits this many nats better than its chain's runner-up, that still votes in its
    # place one time in e. Linkage is chaotic, so chains seldom move, and alone would hide doubt.
    runner_up_scale: float = 10.0
    # Gibbs steps after a repair, for each answer that the guide missed, times the share it missed.
    # Without them, members whose guides fit badly keep those guides' guesses about the rest.
    loosening_steps: float = 1.5
    # Work after one answer, in about microseconds: on guides, on loosening, and with no features.
    # It is counted, not timed, so that it repeats.
    guide_work: int = 27_000
    loosening_work: int = 3_000
    regraft_work: int = 20_000
    # Triplets that `propose` compares: random ones, and ones of close leaves, which chance seldom
    # draws though the low splits depend on them.
    candidates: int = 800
    nearby_candidates: int = 200
