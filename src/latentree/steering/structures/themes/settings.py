"""The tuned numbers of themes."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Settings:
    # The prior. How freely a person's themes leave the data is inferred among these levels: with
    # only low ones, themes that cut across the tree are all but never drawn.
    freedom: tuple[float, ...] = (0.004, 0.02, 0.1, 0.6, 5.0)
    freedom_prior: tuple[float, ...] = (0.45, 0.28, 0.15, 0.08, 0.04)
    # How finely they cut is inferred too. With one level, a wide tree takes more answers.
    fineness: tuple[float, ...] = (0.4, 1.0, 2.5)
    by_name: float = 1 / 3  # of free links; at 0, themes that the names suggest take longer
    free_cut: float = 0.2  # a free node's odds of a theme of its own; at 0, no column stands alone
    # The odds of a cut at an edge of middling strength. If they are equal, the committee does not
    # start from the themes on show.
    cut_between: float = 1.2  # two of the first themes
    cut_within: float = 0.3  # one of them
    max_within: float = 0.8  # for all the edges of one; without it, a large theme falls to pieces
    relocations: int = 500  # scored in all; without them, a tree from few rows is slow to mend
    temper: float = 0.5  # of a relocation's loss in score, which is noisy without full EM
    prior_rows: int = 3_000  # that the prior is made from; without it, set-up grows with the table

    # The committee. It looks at about `work` pairs of nodes for an answer, or a wide tree would
    # keep the person waiting.
    work: int = 2_000_000
    min_chains: int = 24
    max_chains: int = 256
    draws: int = 4  # members kept from each chain; fewer make the votes noisy

    # Questions.
    max_pairs: int = 500  # candidates; the work of comparing them grows with their square
    error_rate: float = 0.03  # that questions are chosen for; at 0, near-certain pairs rank high
    shown_weight: float = 0.05  # of the themes on show; at 0, a slip behind them is never checked

    # The consensus.
    min_support: float = 0.25  # once a person has slipped; at 0, only clashing answers are dropped

    # Reshaping. A person is waiting, so it ends after `budget` rows times parameters over all its
    # fits, or on a large table after the work of `min_fits` fits of the whole tree.
    budget: int = 100_000_000
    min_fits: int = 25
    setup_rows: int = 600  # as long as setting up a fit takes; at 0, small tables run long
    min_gain: float = 0.5  # in score; smaller gains are the noise of a brief EM
