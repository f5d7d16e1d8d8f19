"""Markov chains on the posterior over embeddings.

An item lies at `basis @ weights`, plus a normal offset of its own whose deviation is `freedom`.
With no features the basis is empty and the freedom is 1. A committee holds:

    items       [item]                  the items that answers name, in order
    points      [item, axis, chain]     where they lie; the rest are drawn when they are wanted
    weights     [feature, axis, chain]
    freedom     [chain]
    sharpness   [chain]                 a prediction is this times a difference of distances
    lapse       [chain]                 the person's rate of wrong answers, in ERROR_RATES
"""

import numpy as np
from numpy.typing import NDArray

from latentree.arrays import Floats, Ints
from latentree.steering.posterior import ERROR_PRIOR, ERROR_RATES, LOSSES
from latentree.steering.protocol import Arrays
from latentree.steering.structures.embedding.kernels import (
    BINS,
    BOUND,
    Singles,
    log_likelihoods,
    move_items,
    move_weights,
)

CHAINS = 64
FIXED_SHARPNESS = 5.0  # where beta is given
SHARPNESS, SHARPNESS_SPREAD = 10.0, 1.0  # where it is not, of a log-normal prior
FREEDOM, FREEDOM_SPREAD = 0.25, 1.2  # likewise
TAILS = 2.0  # a feature's weights are Student's t, so that a few features can count for most
ROUND_WORK = 10_000  # comparisons that each chain evaluates in one round
ROUNDS, MAX_ROUNDS = 6, 200  # after one answer, and after very many
MANY_ITEMS = 500  # a round visits every item, so from here on there are fewer rounds
LAG = 4.0  # deviations of log-likelihood behind the leaders, at which a chain is taken as stuck


def predictions(margins: Singles, loss: str) -> Singles:
    """The paper's z. Squared loss aims at -1 and 1, so its predictions are scaled to reach them."""
    return np.clip(margins / 2, -1, 1) if loss == "squared" else np.clip(margins, -BOUND, BOUND)


def log_likelihood_tables(loss: str, beta: float | None) -> Singles:
    """[lapse, bin]: the log-likelihood of an answer, by the margin that a member gives it."""
    margins = ((np.arange(BINS) + 0.5) * 2 * BOUND / BINS - BOUND).astype(np.float32)
    predicted = np.sign(margins) if loss == "zero_one" else predictions(margins, loss)
    losses = LOSSES[loss](predicted, 1).astype(float)
    if beta is not None:
        return np.tile(-beta * losses, (len(ERROR_RATES), 1)).astype(np.float32)
    right = 1.0 - losses if loss == "zero_one" else 1 / (1 + np.exp(losses - losses[::-1]))
    rates = ERROR_RATES[:, None]
    tables: Singles = np.log(rates + (1 - 2 * rates) * right).astype(np.float32)
    return tables


def from_prior(features: int, axes: int, inferred: bool, rng: np.random.Generator) -> Arrays:
    def log_normal(median: float, spread: float) -> Singles:
        return (median * np.exp(spread * rng.standard_normal(CHAINS))).astype(np.float32)

    scales = np.sqrt(TAILS / rng.chisquare(TAILS, (features, 1, CHAINS)))
    return {
        "items": np.empty(0, np.int64),
        "points": np.empty((0, axes, CHAINS), np.float32),
        "weights": (scales * rng.standard_normal((features, axes, CHAINS))).astype(np.float32),
        "freedom": log_normal(FREEDOM, FREEDOM_SPREAD) if features else log_normal(1, 0),
        "sharpness": (
            log_normal(SHARPNESS, SHARPNESS_SPREAD) if inferred else log_normal(FIXED_SHARPNESS, 0)
        ),
        "lapse": rng.choice(len(ERROR_RATES), CHAINS, p=ERROR_PRIOR),
    }


def find(known: Ints, items: Ints) -> tuple[NDArray[np.bool_], Ints]:
    """Which items are among the sorted `known`, and where those are."""
    found = np.isin(items, known)
    return found, np.searchsorted(known, items[found])


def placed(committee: Arrays, basis: Singles, items: Ints, rng: np.random.Generator) -> Singles:
    """[item, axis, chain], for different items. Those that no answer names are drawn."""
    points: Singles = np.empty((len(items), *committee["points"].shape[1:]), np.float32)
    found, places = find(committee["items"], items)
    points[found] = committee["points"][places]
    centres = np.tensordot(basis[items[~found]], committee["weights"], 1)
    points[~found] = centres + committee["freedom"] * rng.standard_normal(centres.shape, np.float32)
    return points


def margins_of(points: Singles, rows: Ints) -> Singles:
    """[comparison, chain]: by how much the second pair is farther apart than the first."""
    near, far = points[rows[:, 0]] - points[rows[:, 1]], points[rows[:, 2]] - points[rows[:, 3]]
    margins: Singles = np.sqrt(np.square(far).sum(axis=1)) - np.sqrt(np.square(near).sum(axis=1))
    return margins


class Chains:
    """A working copy of a committee, and the moves that leave the posterior as it is."""

    def __init__(
        self,
        committee: Arrays,
        basis: Singles,
        comparisons: Ints,
        tables: Singles,
        inferred: bool,
        rng: np.random.Generator,
    ) -> None:
        self.items, places = np.unique(comparisons, return_inverse=True)
        self.rows = places.reshape(-1, 4)
        self.state = {name: array.copy() for name, array in committee.items() if name != "items"}
        self.state["points"] = placed(committee, basis, self.items, rng)
        self.basis, self.tables, self.inferred, self.rng = basis[self.items], tables, inferred, rng
        count = len(self.rows)
        pairs = np.unique(self.rows * count + np.arange(count)[:, None])
        self.involved = pairs % count
        self.starts = np.searchsorted(pairs // count, np.arange(len(self.items) + 1))
        draws = max(256, len(self.items))
        self.normals = rng.standard_normal((draws, *self.state["points"].shape[1:]), np.float32)
        self.slack = rng.standard_exponential((draws, CHAINS), np.float32)

    def absorb(self, new: int) -> Arrays:
        """The committee once the last `new` comparisons have had their effect."""
        if new:
            self._resample(new)
        least = ROUNDS if len(self.items) < MANY_ITEMS else ROUNDS - 2
        rounds = min(least + new // 2, MAX_ROUNDS)
        # Many answers at once would freeze each chain where it stands, so they come in by degrees.
        warming = rounds // 2 if new > max(len(self.rows) // 4, 10) else 0
        featured = self.basis.shape[1] > 0
        if warming and featured:
            self._start_from_features(warming)
        for turn in range(rounds):
            heat = 0.05 ** (1 - turn / warming) if turn < warming else 1.0
            # With features, items are moved in every other round, and the weights in the rest.
            if featured and turn % 2:
                self._move_weights(heat)
                self._move_freedom()
            else:
                self._move_items(heat)
                if featured:
                    self._regress()
            if turn >= warming and self.inferred:
                self._move_noise()
            if turn >= warming and (rounds - turn) % 20 == ROUNDS // 2:
                self._replace_stuck()
        return self.state | {"items": self.items}

    def _resample(self, new: int) -> None:
        """Copy the chains that foresaw the new answers: small steps keep to one layout."""
        state, rows = self.state, self.rows[len(self.rows) - new :]
        fits = log_likelihoods(
            state["points"], rows, state["sharpness"], self.tables[state["lapse"]]
        )
        logs = fits.sum(axis=0).astype(float)
        while (weights := np.exp(logs - logs.max())).sum() < CHAINS / 3:
            logs *= 0.7
        marks = (np.arange(CHAINS) + self.rng.random()) / CHAINS * weights.sum()
        self._keep(np.searchsorted(weights.cumsum()[:-1], marks))

    def _keep(self, chains: Ints) -> None:
        self.state = {name: array.take(chains, axis=-1) for name, array in self.state.items()}

    def _fit(self, **changed: NDArray[np.generic]) -> Floats:
        state: Arrays = self.state | changed
        fits = log_likelihoods(
            state["points"], self.rows, state["sharpness"], self.tables[state["lapse"]]
        )
        total: Floats = fits.sum(axis=0).astype(float)
        return total

    def _try(self, fit: Floats, log_prior_ratio: Floats, **changed: NDArray[np.generic]) -> Floats:
        """A Metropolis step in each chain. Takes and returns their log-likelihoods."""
        tried = self._fit(**changed)
        taken = tried - fit + log_prior_ratio + self.rng.standard_exponential(CHAINS) > 0
        for name, array in changed.items():
            self.state[name] = np.where(taken, array, self.state[name])
        return np.where(taken, tried, fit)

    def _stretch(self, name: str, median: float, spread: float) -> tuple[Singles, Floats]:
        """A proposal for a log-normal parameter, and the log of its prior ratio."""
        old = np.log(self.state[name] / median)
        new = old + self.rng.choice([0.1, 0.3, 0.8]) * self.rng.standard_normal(CHAINS)
        return (median * np.exp(new)).astype(np.float32), (old**2 - new**2) / (2 * spread**2)

    def _centres(self) -> Singles:
        return np.tensordot(self.basis, self.state["weights"], 1)

    def _move_items(self, heat: float) -> None:
        state, rng = self.state, self.rng
        work = ROUND_WORK // (2 if self.basis.shape[1] else 1)
        sweeps = int(np.clip(work // (len(self.involved) + 3 * len(self.items)), 1, 20))
        order = np.tile(rng.permutation(len(self.items)), sweeps)
        visits = np.column_stack([order, rng.integers(len(self.slack), size=len(order))])
        steps = np.exp(rng.uniform(np.log(0.06), np.log(2), len(order))).astype(np.float32)
        tables = self.tables[state["lapse"]] * np.float32(heat)
        move_items(
            state["points"], self._centres(), state["freedom"], self.rows, self.starts,
            self.involved, state["sharpness"], tables, visits, steps, self.normals, self.slack,
        )  # fmt: skip

    def _move_noise(self) -> None:
        sharpness, ratio = self._stretch("sharpness", SHARPNESS, SHARPNESS_SPREAD)
        fit = self._try(self._fit(), ratio, sharpness=sharpness)
        lapse = self.rng.choice(len(ERROR_RATES), CHAINS, p=ERROR_PRIOR)
        self._try(fit, np.zeros(CHAINS), lapse=lapse)

    def _start_from_features(self, rounds: int) -> None:
        """Fit the weights first. Items' own offsets would soak up the answers, and never let go."""
        state, centres = self.state, self._centres()
        freedom = state["freedom"].clip(max=FREEDOM)
        state["points"] = centres + (state["points"] - centres) * (freedom / state["freedom"])
        state["freedom"] = freedom
        for heat in np.geomspace(0.05, 1, rounds):
            self._move_weights(heat)

    def _move_weights(self, heat: float) -> None:
        state, rng, features = self.state, self.rng, self.basis.shape[1]
        moves = int(np.clip(ROUND_WORK // (len(self.rows) + 10), 4, 10 * features))
        order = np.resize(rng.permutation(features), moves)
        visits = np.column_stack([order, rng.integers(len(self.slack), size=moves)])
        steps = np.exp(rng.uniform(-2, 2, moves)).astype(np.float32)
        tables = self.tables[state["lapse"]] * np.float32(heat)
        move_weights(
            state["points"], state["weights"], self.basis, TAILS, self.rows, state["sharpness"],
            tables, visits, steps, self.normals, self.slack,
        )  # fmt: skip

    def _move_freedom(self) -> None:
        """Stretch the items' offsets along with their deviation."""
        state = self.state
        centres = self._centres()
        freedom, ratio = self._stretch("freedom", FREEDOM, FREEDOM_SPREAD)
        points = centres + (state["points"] - centres) * (freedom / state["freedom"])
        self._try(self._fit(), ratio, points=points, freedom=freedom)

    def _regress(self) -> None:
        """Draw each feature's weights given the points, with Student's t as a mix of normals."""
        state, rng = self.state, self.rng
        weights, variance = state["weights"], np.square(state["freedom"])
        features, axes, _ = weights.shape
        gram = self.basis.T @ self.basis
        left = np.tensordot(self.basis.T, state["points"] - self._centres(), 1)
        precisions = rng.chisquare(TAILS + axes, (features, CHAINS))
        precisions /= TAILS + np.square(weights).sum(axis=1)
        precisions += gram.diagonal()[:, None] / variance
        noise = rng.standard_normal(weights.shape) / np.sqrt(precisions)[:, None]
        for f in rng.permutation(features)[:16]:
            drawn = (left[f] + gram[f, f] * weights[f]) / (variance * precisions[f]) + noise[f]
            left = left - gram[f, :, None, None] * (drawn - weights[f]).astype(np.float32)
            weights[f] = drawn

    def _replace_stuck(self) -> None:
        """A chain in a folded layout never unfolds by small steps, so it restarts from another.

        Among true draws the log-likelihood has a variance of about half the free parameters.
        """
        fit = self._fit()
        free = min(self.state["points"][..., 0].size, len(self.rows))
        stuck = fit < np.quantile(fit, 0.9) - LAG * np.sqrt(free / 2) - 10
        source = np.arange(CHAINS)
        source[stuck] = self.rng.choice(source[~stuck], stuck.sum())
        self._keep(source)
