"""The tuned numbers of a segmentation."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Settings:
    # The prior of no division, one latent, two neighbours, two with one between, three in a row.
    # Evenly spread over sites, the many combinations would swamp the single latents.
    kinds: tuple[float, ...] = (0.002, 0.6, 0.25, 0.07, 0.08)
    unmerged: float = 0.5  # the prior that each cell is a segment, or mergings would swamp that
    rare: float = 0.005  # a rarer combination of states joins a near one: no question could show it
    stray: float = 0.02  # rows placed without regard to their states, or one could veto a member
    sample: int = 1_500  # rows that stand for all: their posteriors at every site are kept

    # The search. Time grows with each count, and with less of it good mergings are found later.
    members: int = 3_000  # and beyond them, the best of each site
    window: float = 25  # in log weight: a member further behind is dropped, unless its site's best
    walks: int = 200  # after one answer, while the answers are few
    work: int = 5_000  # walks x answers, beyond that: bounds a wait
    steps: int = 40  # of a walk
    batch_rounds: int = 6  # of search, or many answers at once would get no more of it than one

    # The choice of a question, and `settled`. Time grows with each count, and noise falls.
    panel: int = 128  # members that stand for all
    candidates: int = 500  # rows
    starts: int = 3  # of the coordinate ascent over pairs
    swaps: int = 4  # times that one row of a pair makes way for the best partner of the other
    probes: int = 2_000  # pairs on which members are compared
    least_stake: float = 0.05  # in a rival that differs on none, or it would never be ruled out
    error_rate: float = 0.02  # that a question is chosen for: at 0, a sure answer has no logarithm
    slips: tuple[float, float] = (0.1, 0.35)  # shares of answers against it: mere slips; no fit

    # The result.
    alike: float = 0.98  # of the rows stay put, and fewer latents are preferred: they read better
    defining: float = 0.2  # of the best column's information, or `columns` would list them all
    plausible: float = 0.02  # of the likeliest latent's weight, or `telling` would never narrow
