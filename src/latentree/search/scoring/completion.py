"""Data completion: score moves from the current model's expected counts, with no iterations."""

from collections.abc import Iterator
from itertools import accumulate, pairwise, product

import numpy as np

from latentree.arrays import Bytes, Floats, Ids, Ints
from latentree.model.inference.beliefs import Beliefs
from latentree.model.inference.circuit import NO_VALUES, fit_table, flatten
from latentree.model.inference.kernels import rowwise, splitting
from latentree.model.leaves.family import NOMINAL
from latentree.model.leaves.normal import Normal, Pouch
from latentree.model.regularity import closest_states, merge_matrix
from latentree.model.tree import normalise
from latentree.search.moves import Move, Operator, moved, new_leaves

ONE = np.ones((1, 1))
MAX_SPLIT_CELLS = 2_000_000  # of a latent's residuals: its states, by its neighbours' squared
RARE_COUNT = 10  # added to each expected count, or a few rows would decide how a state is split
POWER_STEPS = 12


def _expected_log(counts: Floats, table: Floats | None = None) -> float:
    """The expected log-likelihood of [parent, own] counts under `table`, or under their best."""
    return float((counts * np.log((normalise(counts) if table is None else table) + 1e-300)).sum())


def information(counts: Floats) -> float:
    """N times the mutual information in a two-way table of counts."""
    return rowwise.g_squared(np.ascontiguousarray(counts)[:, :, None], 0, counts.shape[1])[0] / 2


class DataCompletion:
    """A missing cell is left out of its column's counts, which is exact for a leaf."""

    def __init__(self, beliefs: Beliefs, stop: Bytes | None = None) -> None:
        self._stop = stop  # once it is set, `dependence` leaves out pairs
        self._beliefs = beliefs
        self._tree = beliefs.tree
        self._weights = beliefs.rows.weights
        self._zeros = np.zeros(len(self._weights), np.uint32)
        self._column_tallies: dict[int, tuple[Floats, Ints]] = {}
        self._column_information: dict[int, list[float]] = {}
        self._triples: dict[tuple[int, int, int], Floats] = {}
        self._factorised: dict[tuple[int, int], Floats] = {}
        self._latent_counts: dict[tuple[int, int], Floats] = {}
        self._dependence: dict[int, dict[tuple[int, int], tuple[float, int]]] = {}
        # For a site and a neighbour: its counts with the columns before it, and their starts.
        self._column_pairs: dict[tuple[int, int], tuple[Floats, Ints]] = {}

    def gain(self, move: Move) -> tuple[float, Floats | None]:
        """The estimated change in log-likelihood, and the patch's parameters where it has any.

        For all but the two introductions it is a lower bound: the expected complete
        log-likelihood plus the posterior's entropy, against the same for the old tree.
        """
        operator, site, first, second = move
        match operator:
            case Operator.STATE_INTRODUCTION:
                return sum(g for g, _ in self.dependence(site).values()) / 2, None
            case Operator.NODE_INTRODUCTION:
                return self.between(site, first, second)[0] / 2, None
            case Operator.NODE_RELOCATION:
                value, table = self._best(second, first)
                return value - self._edge_log_likelihood(site, first), flatten([table])
            case Operator.DETACHMENT:
                states = self._tree.states[site]
                value, table = self._best(site, first, np.ones((states, 1)))
                theta = np.concatenate([np.ones(states), table[0]])
                return value - self._edge_log_likelihood(site, first), theta
            case Operator.POUCH_MERGE | Operator.POUCH_SPLIT:
                fits = [
                    self._best_normal(site, leaf.pouch) for leaf in new_leaves(self._tree, move)
                ]
                old = sum(self._edge_log_likelihood(site, node) for node in moved(move))
                return sum(value for value, _ in fits) - old, flatten(own for _, own in fits)
            case Operator.NODE_DELETION:
                return self._delete_node(site, first)
            case Operator.STATE_DELETION:
                return self._delete_state(site)

    def _best(
        self, latent: int, node: int, membership: Floats | None = None
    ) -> tuple[float, Floats]:
        """A unit's best expected log-likelihood beneath `latent`, and the parameters that give it.

        `membership` merges the latent's states.
        """
        tree = self._tree
        if node in tree.normals:
            return self._best_normal(latent, tree.normals[node].pouch, membership)
        counts = self.counts(latent, node)
        counts = counts if membership is None else membership.T @ counts
        is_free = tree.family(node).kind == NOMINAL
        table = normalise(counts) if is_free else fit_table(tree.family(node), counts)
        return _expected_log(counts, table), table

    def _best_normal(
        self, latent: int, pouch: Pouch, membership: Floats | None = None
    ) -> tuple[float, Floats]:
        weights = (
            self._weighted(latent) if membership is None else self._weighted(latent) @ membership
        )
        values = self._beliefs.rows.values_of(pouch.columns)
        leaf = Normal.fit(pouch, weights, values)
        return float((weights * leaf.log_densities(values)).sum()), leaf.moments

    def _weighted(self, latent: int) -> Floats:
        return (
            self._beliefs.posterior(latent)[:, : self._tree.states[latent]] * self._weights[:, None]
        )

    def counts(self, latent: int, node: int) -> Floats:
        """Expected counts, as [state of `latent`, state of `node`]."""
        tree = self._tree
        if node < tree.columns:
            tally, starts = self._column_counts(latent)
            return tally[: tree.states[latent], starts[node] : starts[node + 1] - 1, 0]
        if node > latent:
            return self.counts(node, latent).T
        if (latent, node) not in self._latent_counts:
            sums = [rowwise.weighted_sum(own, self._weights) for own in self._joint(latent, node)]
            self._latent_counts[latent, node] = np.array(sums).T[: tree.states[latent]]
        return self._latent_counts[latent, node]

    def _column_counts(self, latent: int) -> tuple[Floats, Ints]:
        """[state, code of each column in turn, 1], and where each column's codes begin."""
        if latent not in self._column_tallies:
            posterior, columns = self._beliefs.posterior(latent), np.arange(self._tree.columns)
            tally, starts = self._tally(posterior, NO_VALUES, self._zeros, 1, columns)
            self._column_tallies[latent] = tally.T[: self._tree.states[latent]].copy(), starts
        return self._column_tallies[latent]

    def mutual_information(self, latent: int, node: int, distant: bool = False) -> float:
        """The `information` in their counts. Neighbours' are the tree's, as EM has left it.

        Two latents that are not `distant` have one between them at most.
        """
        tree = self._tree
        if node >= tree.columns:
            if distant:
                return information(self.factorised_counts(latent, node))
            if node not in tree.neighbours[latent]:
                site = tree.path(latent, node)[1]
                return information(self._triple_counts(site, latent, node).sum(axis=2))
            sizes = self._beliefs.rows.total * tree.marginal(latent)
            return information(sizes[:, None] * tree.conditional(latent, node))
        if latent not in self._column_information:
            statistics, freedoms = rowwise.g_squared_of_each(*self._column_counts(latent))
            if tree.families:  # fine bins show much by chance, which their family would not fit
                statistics -= freedoms * [bool(own.ordered_steps) for own in tree.families]
            self._column_information[latent] = (np.maximum(statistics, 0) / 2).tolist()
        known = self._column_information[latent]
        return sum(known[column] for column in tree.members(node)) if tree.families else known[node]

    def _steps(self, node: int) -> int:
        return self._tree.family(node).ordered_steps

    def _statistic(self, counts: Floats, begin: int, end: int, a: int, b: int) -> tuple[float, int]:
        if self._tree.families and (self._steps(a) or self._steps(b)):
            return rowwise.trend_squared(counts, begin, end, self._steps(a), self._steps(b))
        return rowwise.g_squared(counts, begin, end)

    def between(self, site: int, first: int, second: int) -> tuple[float, int]:
        """The `dependence` of two units. A pouch alone is judged by its own columns'."""
        tree, dependence = self._tree, self.dependence(site)
        if first not in tree.normals and second not in tree.normals:
            return dependence.get((first, second), (0, 0))
        pairs = product(tree.members(first), tree.members(first if second < 0 else second))
        found = [dependence.get((min(pair), max(pair)), (0, 0)) for pair in pairs]
        return sum(own[0] for own in found), sum(own[1] for own in found)

    def factorised_counts(self, latent: int, node: int) -> Floats:
        """The counts if the two were independent given the row: nearly so, and much cheaper."""
        if node < self._tree.columns:
            return self.counts(latent, node)
        if node > latent:
            return self.factorised_counts(node, latent).T
        if (latent, node) not in self._factorised:
            beliefs, states = self._beliefs, self._tree.states
            counts = rowwise.gram(beliefs.posterior(latent), self._weights, beliefs.posterior(node))
            self._factorised[latent, node] = counts[: states[latent], : states[node]]
        return self._factorised[latent, node]

    def dependence(self, site: int) -> dict[tuple[int, int], tuple[float, int]]:
        """G-squared, and its degrees of freedom, for each pair of neighbours given `site`."""
        if site not in self._dependence:
            around = self._tree.neighbours[site]
            self._dependence[site] = {
                (earlier, node): statistic
                for position, node in enumerate(around[1:], 1)
                if self._stop is None or not self._stop[0]
                for earlier, statistic in self._pair_statistics(site, node, around[:position])
            }
        return self._dependence[site]

    def _pair_statistics(
        self, site: int, node: int, others: list[int]
    ) -> Iterator[tuple[int, tuple[float, int]]]:
        beliefs, tree = self._beliefs, self._tree
        own, states = tree.states[node], tree.states[site]
        if columns := [other for other in others if other < tree.columns]:
            if node < tree.columns:
                ids = beliefs.rows.codes[node].astype(np.uint32)
                ratio, values, table = beliefs.posterior(site), NO_VALUES, ONE
            else:
                values, ids = beliefs.branch_likelihood(node, site)
                ratio, table = beliefs.cavity(site, node), beliefs.table(site, node).T[:, None, :]
            tally, starts = self._tally(ratio, values, ids, own, np.array(columns))
            counts = np.multiply(tally[:, :, :states], table, order="C")
            if self._can_steer_splits(site):
                self._column_pairs[site, node] = counts, starts
            if tree.families:
                for column, (begin, end) in zip(columns, pairwise(starts.tolist()), strict=True):
                    yield column, self._statistic(counts, begin, end - 1, node, column)
            else:
                found = (own.tolist() for own in rowwise.g_squared_of_each(counts, starts))
                yield from zip(columns, zip(*found, strict=True), strict=True)
        for other in others[len(columns) :]:
            counts = self._triple_counts(site, node, other)
            yield other, self._statistic(counts, 0, counts.shape[1], node, other)

    def _can_steer_splits(self, site: int) -> bool:
        """Other families' bins show much by chance."""
        tree = self._tree
        size = sum([tree.states[node] for node in tree.neighbours[site]])
        return not tree.families and tree.states[site] * size**2 <= MAX_SPLIT_CELLS

    def steepest_splits(self, site: int, rng: np.random.Generator) -> tuple[Ints, Floats] | None:
        """Its states, from the one with the most to gain, and the way in which each comes apart.

        A way is the change in each of the neighbours' probabilities, as a share of it.
        """
        tree, around = self._tree, self._tree.neighbours[site]
        pairs = len(around) * (len(around) - 1) // 2
        if not self._can_steer_splits(site) or len(self.dependence(site)) < pairs:
            return None
        sizes = self._beliefs.rows.total * tree.marginal(site)[:, None]
        expected = sizes * np.hstack([tree.conditional(site, node) for node in around])
        residuals = np.zeros((*expected.shape, expected.shape[1]))
        origins = list(accumulate((tree.states[node] for node in around), initial=0))
        for place, node in enumerate(around):
            if found := self._column_pairs.get((site, node)):
                splitting.add_residuals(*found, 1, origins[place], 0, residuals)
            for other, across in zip(around[:place], origins, strict=False):
                if other >= tree.columns:
                    counts = self._triple_counts(site, node, other)
                    whole = np.array([0, counts.shape[1]])
                    splitting.add_residuals(counts, whole, 0, origins[place], across, residuals)
        scales = np.ascontiguousarray((expected + RARE_COUNT) ** -0.5)
        ways = rng.standard_normal(expected.shape)
        slopes = np.maximum(splitting.power_iteration(residuals, scales, ways, POWER_STEPS), 0)
        strengths = sizes * slopes[:, None]
        order = np.argsort(-strengths[:, 0] * slopes, kind="stable")
        return order, (np.sqrt(strengths) * scales * ways)[order]

    def _triple_counts(self, site: int, a: int, b: int) -> Floats:
        """[state of `a`, of `b`, of `site`], for two of its latent neighbours."""
        if a < b:
            return self._triple_counts(site, b, a).transpose(1, 0, 2)
        if (site, a, b) not in self._triples:
            beliefs, states = self._beliefs, self._tree.states
            first, second = beliefs.branch_likelihood(a, site), beliefs.branch_likelihood(b, site)
            ratio = beliefs.cavity(site, a, b)
            tally = rowwise.cross_tally(ratio, self._weights, *first, states[a], *second)
            tables = beliefs.table(site, a).T[:, None, :] * beliefs.table(site, b).T
            counts = np.multiply(tally[:, : states[b], : states[site]], tables, order="C")
            self._triples[site, a, b] = counts
        return self._triples[site, a, b]

    def _tally(
        self, ratio: Floats, first: Floats, ids: Ids, across: int, columns: Ints
    ) -> tuple[Floats, Ints]:
        listed, bounds, origins, modes = self._beliefs.rows.cells
        cells = listed, bounds, origins, modes
        return rowwise.column_tally(ratio, self._weights, first, ids, across, cells, columns)

    def _joint(self, latent: int, origin: int) -> Iterator[Floats]:
        """P(origin = s, latent | row), for each state s in turn."""
        posterior, path = self._beliefs.posterior(origin), self._tree.path(origin, latent)
        for state in range(self._tree.states[origin]):
            belief = np.zeros_like(posterior)
            belief[:, state] = posterior[:, state]
            yield self._beliefs.carry(belief, path)

    def _edge_log_likelihood(self, given: int, node: int) -> float:
        if leaf := self._tree.normals.get(node):
            values = self._beliefs.rows.values_of(leaf.pouch.columns)
            return float((self._weighted(given) * leaf.log_densities(values)).sum())
        return _expected_log(self.counts(given, node), self._beliefs.table(given, node))

    def _entropy(self, beliefs: Floats) -> float:
        return -float((self._weights[:, None] * beliefs * np.log(beliefs + 1e-300)).sum())

    def _delete_node(self, site: int, host: int) -> tuple[float, Floats]:
        others = [node for node in self._tree.units(site) if node != host]
        fits = [self._best(host, node) for node in others]
        old = sum(self._edge_log_likelihood(site, node) for node in others)
        old += self._edge_log_likelihood(host, site)
        # The entropy lost with `site` is at most its entropy given the host and the row.
        joint = sum(map(self._entropy, self._joint(site, host)))
        lost = joint - self._entropy(self._beliefs.posterior(host))
        return sum(value for value, _ in fits) - old - lost, flatten(table for _, table in fits)

    def _delete_state(self, site: int) -> tuple[float, Floats]:
        tree = self._tree
        states, around = tree.states[site], tree.units(site)
        membership = merge_matrix(states, closest_states(tree, site)[0])
        posterior = self._beliefs.posterior(site)
        sizes = rowwise.weighted_sum(posterior, self._weights)[None, :states]
        fits = [(_expected_log(sizes @ membership), normalise(sizes @ membership))]
        fits += [self._best(site, node, membership) for node in around]
        old = sum(self._edge_log_likelihood(site, node) for node in around)
        old += _expected_log(sizes, tree.marginal(site))
        lost = self._entropy(posterior) - self._entropy(rowwise.matmul(posterior, membership))
        return sum(value for value, _ in fits) - old - lost, flatten(table for _, table in fits)
