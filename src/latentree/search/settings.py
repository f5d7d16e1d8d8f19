"""The search's tuned numbers, and the levels of effort."""

# ruff: noqa: RUF009  # a Stopping is immutable

import math
from dataclasses import dataclass, replace
from typing import Any

from latentree.model.inference.circuit import Stopping

QUICK: dict[str, Any] = dict.fromkeys(
    ("perturbation_work", "min_perturbation_work", "region_rounds"), 0
)


@dataclass(frozen=True)
class Settings:
    """Those of normal effort. Gains are in score, `LL - d/2 ln N`. Work is as in `East.work`."""

    # EAST
    full_em: Stopping = Stopping(150, 0.02)  # decides whether a move is taken
    restricted_em: Stopping = Stopping(15, 0.3, 5)  # only ranks moves, so it can be rough
    # EM on a move stops once a few steps gain less than this share of its gain or its loss.
    haste: float = 0
    two_class_starts: int = 4  # one can end in a poor first split
    min_gain: float = 0.05  # less may be only EM converging further
    same_optimum: float = 0.15  # nearer scores count as one, or an optimum is found over and over
    max_failures: int = 4  # in a row under full EM, or one for every two latents, end a phase
    # A run is dropped when its last moves' gain, this many times over, would leave it behind.
    # Otherwise failed perturbations use up the work that others need.
    pace_moves: int = 4
    catch_up: int = 4

    # Shortlists. Data completion understates a move, because the old tree completed the data. So
    # its estimate need cover only a share of what the move must gain. Without these bounds the
    # search takes up to half as long again, and ends no better.
    pairs: int = 4  # node introductions at a latent, of which there are quadratically many
    likely_pairs: int = 2  # the others are scored only if none of these gains
    targets: int = 2  # relocations of a node, by each ranking
    enhancements: int = 3  # relocations to a latent that has just been introduced
    target_share: float = 0.5  # by what the target knows of the node
    relocation_share: float = 0.35  # the same for a distant one, or a detachment
    state_share: float = 0.02  # by all the dependence left around the latent, beyond chance
    node_share: float = 0.4  # by that between the two neighbours
    # A distant latent that knows more of a node than the tree implies is a target too, if it is
    # within this many parameters' penalty. Without it, every seed ends short on spect_heart.
    surprise_slack: float = 10
    state_loss: float = 20  # a merger is left out if it destroys this many times what it saves
    node_loss: float = 8  # and so is a node deletion
    split_share: float = 0.5  # by what a column tells of the rest of its pouch
    shortfall: float = 0.4  # of its penalty, by restricted likelihood: such a move gets no full EM
    merger_shortfall: float = 0.2  # the same for a state deletion
    deletion_shortfall: float = 10  # and a node deletion, in parameters' penalty

    # Iterated local search
    min_patience: int = 1  # perturbations in a row that may fail, with no sign of a better tree
    max_patience: int = 20  # and with every sign
    patience_per_misfit: float = 1.5  # a fixed patience wastes time on trees that fit
    patience_per_part: int = 2  # latent or normal leaf, with families: fine bins hide misfit
    perturbation_work: float = 1  # over that of the first search: it bounds the time
    min_perturbation_work: float = 1_200  # small tables are cheap, and have local optima too
    restarts: int = 0  # further searches of the whole tree, from other starts
    bridge_pairs_per_column: int = 10  # the most dependent: checking all takes quadratic time
    bridges: int = 2  # pairs tried for each tree, from both ends
    bridge_states: int = 8  # of a bridge's latent, or a column of many answers makes it slow
    min_bridge_gain: float = 10  # in parameters' penalty: less does not pay for a latent
    cleave_ratio: float = 0.85  # dependence between two sides over that within: more is one latent
    plain_states: int = 4  # each state of a latent beyond these earns it two mergers and splits

    # Other starts. Each is tried only on a sign that it may win, or easy tables would pay for it.
    regrowth_branches: int = 5  # latents next to one latent: fewer have few ways to be arranged
    regrowths: int = 2  # with one, seeds end three times as far apart. Each is half a search
    halving_lead: float = 0.5  # of the classes' whole penalty: two latents can save no more
    perturbation_share: float = 0.25  # of their budget, that these starts leave to perturbations

    # Latent classes. A lead is the tree's over them, in units of one class's penalty.
    class_em: Stopping = Stopping(2_000, 1e-4)  # tight enough to tell which starts agree
    sketch_em: Stopping = Stopping(60, 1e-3)  # without sketches, starts take three times as long
    sketch_rows_per_class: int = 1_000  # a long table's starts first run on such a sample
    settled_share: float = 0.9  # of the starts at the best fit: with so many, no classes are moved
    class_lines: int = 8  # starts that move classes in a round. One alone stays near its optimum
    class_moves: int = 15  # that each tries in it
    class_arrivals: int = 10  # at the best fit by such moves end them
    class_moves_per_start: int = 20  # these two bound their time
    class_move_cells: float = 4e7  # rows x columns x classes x moves
    scan_steps: int = 100  # rough fits, since only the best number of classes is finished
    scan_tolerance: float = 1 / 500  # of one class's penalty
    scan_starts: int = 8  # for each number of classes, by splitting a class of the last
    scan_sweeps: int = 7  # up and down: merging classes again undoes poor early splits
    scan_patience: int = 2  # numbers of classes tried past the best
    scan_stride: float = 0  # the share of the classes that a step adds, where that is over one
    confirm_cells: float = 2e7  # rows x columns x classes x starts; large tables get fewer starts
    family_rows: int = 20_000  # that other leaves count for there: on few rows they converge slowly
    quick_scan_em: Stopping = Stopping(30, 1.0)  # these three bound the baseline's time
    quick_scan_cells: int = 1_500_000
    quick_scan_classes: int = 64
    contending_lead: float = 0.5  # within this, a start stays in the running
    full_scan_lead: float = 2.5  # beyond this, a full scan would only cost time
    class_start_lead: float = 4  # beyond this, so would EAST from the classes

    # Leaves that are not nominal
    pilot_steps: int = 5  # of a measurement in the first search, as a nominal column
    pilot_cells: int = 150_000  # of its sample, where EAST goes on with the whole table
    normal_work: float = 0.5  # of the usual perturbations: moves of normal leaves take longer
    family_rounds: int = 3  # of choosing families and searching on. Later ones seldom change any
    scout_columns: int = 40  # with more, a search from two states takes too long
    scout_cells: int = 50_000  # of its sample, but with so many rows at least: pouches show on few
    scout_rows: int = 1_000
    equal_lead: float = 2  # of unequal covariances. Beyond it, equal ones only pile up states
    carried_lead: float = 10  # beyond this, the pilot's number of classes will do for comparison

    # Large tables. EAST's time on a whole tree grows with the rows and the square of the columns.
    wide_columns: int = 48  # more start from islands
    long_rows: int = 30_000  # more distinct ones start on a sample
    first_sample: int = 12_000  # enough rows for the shape, so that more only refine it
    sample_growth: int = 5  # so that each sample needs only a few more states and latents
    whole_columns: int = 128  # past either of these, EAST sees only regions
    whole_cells: int = 2_000_000
    perturbed_cells: int = 300_000  # past this, perturbing the whole as well seldom repays its time
    group_columns: int = 60  # among which one task looks for islands
    island_columns: int = 10  # each one more costs a test on a larger table
    unidimensionality_threshold: float = 3  # by which two latents must beat one, as in Liu et al.
    region_leaves: int = 20  # a region stops growing at this many columns and branches,
    region_patterns: int = 30_000  # or distinct rows, so that its time stays apart from the table's
    sparse_leaves: int = 32  # in place of the first, where its rows still merge well:
    sparse_entropy: float = 12  # its columns' and branches' entropies add up to this at most
    calm_share: float = 0.5  # of the regions: once so few gain, the next ones may overlap
    settled_gain: float = 10  # in parameters' penalty: if more rows gain less, a tree is settled
    min_local_gain: float = 1.0  # of a region or distant move: less seldom survives the refit
    # For all the regions of a wide tree, in about a minute. Words in documents would go on gaining
    # a little for hours.
    round_work: float = 200_000
    region_rounds: int = 1  # in which each region is perturbed, or merged latents stay merged
    perturbed_sweeps: int = 2  # the first of such a round: later ones cover the same ground
    region_perturbation_work: float = 2  # over that of the region's search
    distant_rounds: int = 3  # without them, a column stays in the region where it started
    min_remote_shards: int = 26  # with fewer, an E step is quicker than its trip to a cluster

    def perturbation_budget(self, work: float) -> float:
        return max(self.perturbation_work * work, self.min_perturbation_work)

    def rough(self) -> "Settings":
        """For a pilot, whose tree is only a start."""
        return replace(self, **QUICK, restarts=0, full_scan_lead=-math.inf, class_start_lead=0)

    def hasty(self) -> "Settings":
        """Where EM takes most of the time. Small tables would end a little worse, and no sooner."""
        return replace(self, haste=0.2, restricted_em=Stopping(10, 0.5, 3))

    def without_class_moves(self) -> "Settings":
        """For a tree's rivals, which have no classes to spare."""
        return replace(self, class_move_cells=0)

    def brief(self) -> "Settings":
        """For a scan of latent classes that only has to show that a tree is far better."""
        scan = replace(self, haste=0.1, scan_sweeps=1, scan_patience=1, scan_starts=4)
        return replace(scan, scan_stride=0.15, class_em=Stopping(100, 0.01))


LEVELS = {
    "quick": Settings(**QUICK),
    "normal": Settings(),
    "thorough": Settings(
        min_patience=30,
        max_patience=100,
        perturbation_work=12,
        min_perturbation_work=15_000,
        restarts=3,
        regrowths=4,
        region_rounds=4,
        perturbed_cells=2_000_000,
    ),
}
