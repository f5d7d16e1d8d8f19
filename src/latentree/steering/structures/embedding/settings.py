"""The tuned numbers of embeddings."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Settings:
    chains: int = 64
    # A prediction is a sharpness times a difference of distances. With beta given it is fixed;
    # otherwise it has a log-normal prior, as (median, deviation), so that close calls can be wrong.
    fixed_sharpness: float = 5.0
    sharpness_prior: tuple[float, float] = (10.0, 1.0)
    # Likewise for the deviation of the items' own offsets, by which answers overrule features.
    offset_prior: tuple[float, float] = (0.25, 1.2)
    # A feature's weights are Student's t, so that a few features can count for most.
    degrees_of_freedom: float = 2.0
    # The share of chains that resampling keeps. A few moves cannot undo a collapse onto one.
    survivors: float = 1 / 3
    # The likelihood's power where annealing starts. Without it, new rows are placed less well
    # after many answers at once.
    first_power: float = 0.05
    # These bound the time of one answer: the rounds of moves, the comparisons that a chain
    # evaluates in each, the atoms that `propose` compares, and the items that those come from.
    rounds: int = 6
    round_work: int = 10_000
    candidates: int = 1_500
    pool: int = 150
    # Close calls fit a folded layout as well as the true one, so questions are scored as if the
    # sharpness were at most this.
    selection_sharpness: float = 3.0
