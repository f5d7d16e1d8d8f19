"""The places in a tree that a segmentation may come from, and what each row says about them."""

import math
from collections.abc import Iterator, Sequence
from functools import cache, cached_property, lru_cache, partial
from itertools import islice, pairwise
from typing import NamedTuple

import numpy as np

from latentree.analysis.information import column_information
from latentree.analysis.posteriors import chunks, entropy, posterior, transition
from latentree.arrays import Bytes, Floats, Ints
from latentree.model.regularity import MAX_STATES
from latentree.model.rows import Rows
from latentree.model.tree import Tree, normalise
from latentree.steering.structures.clustering.space import Singles
from latentree.steering.structures.segmentation.kernels import Mergings

SAMPLE = 1_500  # rows that stand for all, and that questions are made of
RARE = 0.005  # a combination of states with a smaller share of the rows goes with a near one
MAX_CELLS = 32  # of several latents combined
MAX_OF_A_KIND = 300
# The prior: no division, one latent, two neighbours, two with one between, three in a row.
KINDS = (0.002, 0.6, 0.25, 0.07, 0.08)


class Site(NamedTuple):
    """A path of latents. Its cells are the combinations of their states that it tells apart."""

    path: tuple[int, ...]
    cells: Ints  # [state of the first latent, of the second, ...]
    kind: int

    @property
    def size(self) -> int:
        return int(self.cells.max()) + 1


def joint(tree: Tree, path: Sequence[int]) -> Floats:
    """The distribution of a path's latents, with an axis for each."""
    table = tree.marginal(path[0])
    for near, far in pairwise(path):
        table = table[..., None] * tree.conditional(near, far)
    return table


def merged(beliefs: Singles, merging: Mergings) -> Floats:
    """From [row, cell] to [row, segment]."""
    shares: Floats = beliefs @ np.eye(merging.max() + 1)[merging[: beliefs.shape[1]]]
    return shares


def _folded(shares: Floats) -> Ints:
    """Each combination's cell. A rare one joins the largest of those that differ least from it."""
    order = np.argsort(-shares.ravel(), kind="stable")
    kept = order[: np.clip(np.count_nonzero(shares >= RARE), 1, MAX_CELLS)]
    states = np.indices(shares.shape).reshape(shares.ndim, -1)
    differences = (states[:, :, None] != states[:, None, kept]).sum(axis=0)
    cells: Ints = differences.argmin(axis=1).reshape(shares.shape)
    return cells


def _triples(tree: Tree) -> Iterator[tuple[int, ...]]:
    """Paths of three latents, in an order that reaches each middle before any hub is exhausted."""
    around = {
        middle: [n for n in tree.neighbours[middle] if n >= tree.columns and tree.states[n] > 1]
        for middle in tree.latents
    }
    for gap in range(1, max(map(len, around.values()))):
        for middle, ends in around.items():
            yield from ((a, middle, b) for a, b in zip(ends, ends[gap:], strict=False))


def _sites(tree: Tree) -> list[Site]:
    def fits(path: tuple[int, ...]) -> bool:
        return math.prod(tree.states[node] for node in path) <= MAX_STATES

    varied = [latent for latent in tree.latents if tree.states[latent] > 1]
    sites = [Site((tree.root,), np.zeros(tree.states[tree.root], np.int64), 0)]
    sites += [Site((latent,), np.arange(tree.states[latent]), 1) for latent in varied]
    pairs = [(tree.parent[n], n) for n in varied if tree.states.get(tree.parent[n], 1) > 1]
    sites += [Site(path, _folded(joint(tree, path)), 2) for path in filter(fits, pairs)]
    for path in islice(filter(fits, _triples(tree)), MAX_OF_A_KIND):
        shares = joint(tree, path)
        ends = np.broadcast_to(_folded(shares.sum(axis=1, keepdims=True)), shares.shape)
        sites.append(Site(path, ends, 3))
        if tree.states[path[1]] > 1:
            sites.append(Site(path, _folded(shares), 4))
    return [site for site in sites if site.size > 1 or site.kind == 0]


class Sites:
    """A tree's sites and a table's rows. Site `s` has the columns `starts[s]:starts[s + 1]`."""

    def __init__(self, tree: Tree, codes: Bytes) -> None:
        self.tree, self.codes = tree, codes  # [column, row]
        self.all = _sites(tree)
        self.sizes = np.array([site.size for site in self.all])
        self.starts = np.concatenate([[0], self.sizes.cumsum()])
        self.marginals = np.concatenate(  # as shares of the rows
            [np.bincount(s.cells.ravel(), joint(tree, s.path).ravel()) for s in self.all]
        )
        rows = codes.shape[1]
        self.sample = np.sort(np.random.default_rng(0).permutation(rows)[:SAMPLE])
        self.everyone = lru_cache(4)(lambda site: self.of(np.arange(rows), site))
        self.bits = cache(partial(column_information, tree))  # between a latent and each column
        self._beyond_sample = lru_cache(1)(lambda items: self.beliefs(codes[:, list(items)]))

    def columns(self, site: int) -> slice:
        return slice(self.starts[site], self.starts[site + 1])

    def beliefs(self, codes: Bytes, only: int | None = None) -> Singles:
        """P(cell | row), as [row, each site's cells in turn], or for `only` that site."""
        chosen = self.all if only is None else [self.all[only]]
        states = tuple(self.tree.states[column] for column in range(self.tree.columns))
        rows = Rows(codes, np.ones(codes.shape[1]), states)
        out = np.empty((len(rows), sum(site.size for site in chosen)), np.float32)
        for part, beliefs in chunks(self.tree, rows, max(site.cells.size for site in chosen)):
            step, start = cache(partial(transition, beliefs)), 0
            for site in chosen:
                table = posterior(beliefs, site.path[0])
                for near, far in pairwise(site.path):
                    table = table.reshape(len(table), -1, self.tree.states[near], 1)
                    table = table * step(near, far)[:, None]
                membership = np.eye(site.size)[site.cells.ravel()]
                out[part, start : start + site.size] = table.reshape(len(table), -1) @ membership
                start += site.size
        return out

    @cached_property
    def sampled(self) -> Singles:
        return self.beliefs(self.codes[:, self.sample])

    def of(self, items: Ints, site: int | None = None) -> Singles:
        """[item, cell], for one site or for all."""
        places = np.minimum(np.searchsorted(self.sample, items), len(self.sample) - 1)
        beliefs: Singles = self.sampled[places, slice(None) if site is None else self.columns(site)]
        beyond = self.sample[places] != items
        if beyond.any() and site is None:
            beliefs[beyond] = self._beyond_sample(tuple(items[beyond].tolist()))
        elif beyond.any():
            beliefs[beyond] = self.beliefs(self.codes.take(items[beyond], axis=1), site)
        return beliefs

    def shares_of(self, items: Ints, site: int, merging: Mergings) -> Floats:
        """[item, segment]."""
        return merged(self.of(items, site), merging)

    def carried(self, merging: Mergings, site: int, other: int) -> Mergings:
        """The likeness of a merging at another site: each cell goes where most of its rows went."""
        rows = merged(self.sampled[:, self.columns(site)], merging)
        return np.asarray((self.sampled[:, self.columns(other)].T @ rows).argmax(axis=1), np.int16)

    @cached_property
    def log_prior(self) -> Floats:
        """Within its kind, a site is the likelier the more clearly the rows show it."""
        kinds = np.array([site.kind for site in self.all])
        clarity = np.empty(len(kinds))
        for site in range(len(kinds)):
            own = self.sampled[:, self.columns(site)].astype(float)
            whole = entropy(normalise(own.sum(axis=0)))
            clarity[site] = 0.1 + max(whole - entropy(own).mean(), 0) / (whole + 1e-6)
        prior = np.array(KINDS)[kinds] * clarity / np.bincount(kinds, clarity)[kinds]
        return np.log(normalise(prior))
