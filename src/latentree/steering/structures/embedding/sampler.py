"""Resample-move sequential Monte Carlo on the posterior over embeddings.

An item lies at `basis @ weights`, plus a normal offset whose deviation is `offset_sd`.
With no features the basis is empty and that is 1. A committee holds:

    items       [item]                  the items that answers name, in order
    points      [item, axis, chain]     where they lie; the rest are drawn when they are wanted
    weights     [feature, axis, chain]
    offset_sd   [chain]
    sharpness   [chain]                 a prediction is this times a difference of distances
    lapse       [chain]                 the person's rate of wrong answers, in ERROR_RATES
"""

import numpy as np
from numpy.typing import NDArray

from latentree.arrays import Floats, Ints, Singles
from latentree.steering.posterior import ERROR_PRIOR, ERROR_RATES, LOSSES
from latentree.steering.protocol import Arrays
from latentree.steering.structures.comparisons import tempered_resample
from latentree.steering.structures.embedding.kernels import (
    BINS,
    BOUND,
    log_likelihoods,
    move_items,
    move_weights,
)
from latentree.steering.structures.embedding.settings import Settings

MAX_ROUNDS = 200  # after very many answers at once
MANY_ITEMS = 500  # a round visits every item, so from here on there are fewer rounds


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


def sample_prior(
    features: int, axes: int, inferred: bool, settings: Settings, rng: np.random.Generator
) -> Arrays:
    chains, df = settings.chains, settings.degrees_of_freedom

    def log_normal(median: float, deviation: float = 0) -> Singles:
        return (median * np.exp(deviation * rng.standard_normal(chains))).astype(np.float32)

    scales = np.sqrt(df / rng.chisquare(df, (features, 1, chains)))
    sharpness = settings.sharpness_prior if inferred else (settings.fixed_sharpness,)
    return {
        "items": np.empty(0, np.int64),
        "points": np.empty((0, axes, chains), np.float32),
        "weights": (scales * rng.standard_normal((features, axes, chains))).astype(np.float32),
        "offset_sd": log_normal(*settings.offset_prior) if features else log_normal(1),
        "sharpness": log_normal(*sharpness),
        "lapse": rng.choice(len(ERROR_RATES), chains, p=ERROR_PRIOR),
    }


def locate(known: Ints, items: Ints) -> tuple[NDArray[np.bool_], Ints]:
    """Which items are among the sorted `known`, and where those are."""
    found = np.isin(items, known)
    return found, np.searchsorted(known, items[found])


def sample_points(
    committee: Arrays, basis: Singles, items: Ints, rng: np.random.Generator
) -> Singles:
    """[item, axis, chain], for different items. Those that no answer names are drawn."""
    points: Singles = np.empty((len(items), *committee["points"].shape[1:]), np.float32)
    found, places = locate(committee["items"], items)
    points[found] = committee["points"][places]
    centres = np.tensordot(basis[items[~found]], committee["weights"], 1)
    offsets = committee["offset_sd"] * rng.standard_normal(centres.shape, np.float32)
    points[~found] = centres + offsets
    return points


def distance_margins(points: Singles, rows: Ints) -> Singles:
    """[comparison, chain]: by how much the second pair is farther apart than the first."""
    near, far = points[rows[:, 0]] - points[rows[:, 1]], points[rows[:, 2]] - points[rows[:, 3]]
    margins: Singles = np.sqrt(np.square(far).sum(axis=1)) - np.sqrt(np.square(near).sum(axis=1))
    return margins


class Sampler:
    """A working copy of a committee, and the moves that leave the posterior as it is."""

    def __init__(
        self,
        committee: Arrays,
        basis: Singles,
        comparisons: Ints,
        tables: Singles,
        inferred: bool,
        settings: Settings,
        rng: np.random.Generator,
    ) -> None:
        self.settings, self.chains = settings, settings.chains
        self.items, places = np.unique(comparisons, return_inverse=True)
        self.rows = places.reshape(-1, 4)
        self.state = {name: array.copy() for name, array in committee.items() if name != "items"}
        self.state["points"] = sample_points(committee, basis, self.items, rng)
        self.basis, self.tables, self.inferred, self.rng = basis[self.items], tables, inferred, rng
        count = len(self.rows)
        pairs = np.unique(self.rows * count + np.arange(count)[:, None])
        self.involved = pairs % count
        self.starts = np.searchsorted(pairs // count, np.arange(len(self.items) + 1))
        draws = max(256, len(self.items))
        normals = rng.standard_normal((draws, *self.state["points"].shape[1:]), np.float32)
        self.noise = normals, rng.standard_exponential((draws, self.chains), np.float32)

    def absorb(self, new: int) -> Arrays:
        """The committee once the last `new` comparisons have had their effect."""
        if new:  # copy the chains that foresaw them: small steps keep to one layout
            logs = self._log_likelihood(self.state, len(self.rows) - new)
            self._keep(tempered_resample(logs, self.settings.survivors, self.rng))
        least = self.settings.rounds - 2 * (len(self.items) >= MANY_ITEMS)
        rounds = min(least + new // 2, MAX_ROUNDS)
        # Many answers at once would freeze each chain where it stands, so they are annealed.
        annealing = rounds // 2 if new > max(len(self.rows) // 4, 10) else 0
        featured = self.basis.shape[1] > 0
        if annealing and featured:
            self._anneal_weights(annealing)
        for turn in range(rounds):
            power = self.settings.first_power ** (1 - turn / annealing) if turn < annealing else 1.0
            # With features, items are moved in every other round, and the weights in the rest.
            if featured and turn % 2:
                self._move_weights(power)
                self._move_offset_sd()
            else:
                self._move_items(power)
                if featured:
                    self._gibbs_weights()
            if turn >= annealing and self.inferred:
                self._move_noise()
            if turn >= annealing and (rounds - turn) % 20 == self.settings.rounds // 2:
                self._restart_stuck()
        return self.state | {"items": self.items}

    def _keep(self, chains: Ints) -> None:
        self.state = {name: array.take(chains, axis=-1) for name, array in self.state.items()}

    def _log_likelihood(self, state: Arrays, since: int = 0) -> Floats:
        tables = self.tables[state["lapse"]]
        fits = log_likelihoods(state["points"], self.rows[since:], state["sharpness"], tables)
        total: Floats = fits.sum(axis=0).astype(float)
        return total

    def _metropolis(
        self, fit: Floats, log_prior_ratio: Floats, **changed: NDArray[np.generic]
    ) -> Floats:
        """A Metropolis step in each chain. Takes and returns their log-likelihoods."""
        tried = self._log_likelihood(self.state | changed)
        taken = tried - fit + log_prior_ratio + self.rng.standard_exponential(self.chains) > 0
        for name, array in changed.items():
            self.state[name] = np.where(taken, array, self.state[name])
        return np.where(taken, tried, fit)

    def _propose_scale(self, name: str, median: float, spread: float) -> tuple[Singles, Floats]:
        """A proposal for a log-normal parameter, and the log of its prior ratio."""
        old = np.log(self.state[name] / median)
        new = old + self.rng.choice([0.1, 0.3, 0.8]) * self.rng.standard_normal(self.chains)
        return (median * np.exp(new)).astype(np.float32), (old**2 - new**2) / (2 * spread**2)

    def _centres(self) -> Singles:
        return np.tensordot(self.basis, self.state["weights"], 1)

    def _move_items(self, power: float) -> None:
        state, rng = self.state, self.rng
        work = self.settings.round_work // (2 if self.basis.shape[1] else 1)
        sweeps = int(np.clip(work // (len(self.involved) + 3 * len(self.items)), 1, 20))
        order = np.tile(rng.permutation(len(self.items)), sweeps)
        visits = np.column_stack([order, rng.integers(len(self.noise[0]), size=len(order))])
        steps = np.exp(rng.uniform(np.log(0.06), np.log(2), len(order))).astype(np.float32)
        tables = self.tables[state["lapse"]] * np.float32(power)
        move_items(
            state["points"], self._centres(), state["offset_sd"], self.rows, self.starts,
            self.involved, state["sharpness"], tables, visits, steps, *self.noise,
        )  # fmt: skip

    def _move_noise(self) -> None:
        sharpness, ratio = self._propose_scale("sharpness", *self.settings.sharpness_prior)
        fit = self._metropolis(self._log_likelihood(self.state), ratio, sharpness=sharpness)
        lapse = self.rng.choice(len(ERROR_RATES), self.chains, p=ERROR_PRIOR)
        self._metropolis(fit, np.zeros(self.chains), lapse=lapse)

    def _anneal_weights(self, rounds: int) -> None:
        """Fit the weights first. Items' own offsets would soak up the answers, and never let go."""
        state, centres = self.state, self._centres()
        narrow = state["offset_sd"].clip(max=self.settings.offset_prior[0])
        state["points"] = centres + (state["points"] - centres) * (narrow / state["offset_sd"])
        state["offset_sd"] = narrow
        for power in np.geomspace(self.settings.first_power, 1, rounds):
            self._move_weights(power)

    def _move_weights(self, power: float) -> None:
        """Steps that carry the points along. Without them, features are learnt far more slowly."""
        state, rng, features = self.state, self.rng, self.basis.shape[1]
        moves = int(np.clip(self.settings.round_work // (len(self.rows) + 10), 4, 10 * features))
        order = np.resize(rng.permutation(features), moves)
        visits = np.column_stack([order, rng.integers(len(self.noise[0]), size=moves)])
        steps = np.exp(rng.uniform(-2, 2, moves)).astype(np.float32)
        tables = self.tables[state["lapse"]] * np.float32(power)
        move_weights(
            state["points"], state["weights"], self.basis, self.settings.degrees_of_freedom,
            self.rows, state["sharpness"], tables, visits, steps, *self.noise,
        )  # fmt: skip

    def _move_offset_sd(self) -> None:
        """Stretch the items' offsets along with their deviation."""
        state, centres = self.state, self._centres()
        offset_sd, ratio = self._propose_scale("offset_sd", *self.settings.offset_prior)
        points = centres + (state["points"] - centres) * (offset_sd / state["offset_sd"])
        self._metropolis(self._log_likelihood(state), ratio, points=points, offset_sd=offset_sd)

    def _gibbs_weights(self) -> None:
        """Draw each feature's weights given the points, with Student's t as a mix of normals.

        Where many answers pin the points, no step that carries them along can move the weights.
        """
        state, rng = self.state, self.rng
        weights, variance = state["weights"], np.square(state["offset_sd"])
        features, axes, _ = weights.shape
        gram = self.basis.T @ self.basis
        left = np.tensordot(self.basis.T, state["points"] - self._centres(), 1)
        precisions = rng.chisquare(self.settings.degrees_of_freedom + axes, (features, self.chains))
        precisions /= self.settings.degrees_of_freedom + np.square(weights).sum(axis=1)
        precisions += gram.diagonal()[:, None] / variance
        noise = rng.standard_normal(weights.shape) / np.sqrt(precisions)[:, None]
        for f in rng.permutation(features)[:16]:
            drawn = (left[f] + gram[f, f] * weights[f]) / (variance * precisions[f]) + noise[f]
            left = left - gram[f, :, None, None] * (drawn - weights[f]).astype(np.float32)
            weights[f] = drawn

    def _restart_stuck(self) -> None:
        """A chain in a folded layout never unfolds by small steps, so it restarts from another.

        Among true draws the log-likelihood has a variance of about half the free parameters.
        """
        fit = self._log_likelihood(self.state)
        free = min(self.state["points"][..., 0].size, len(self.rows))
        stuck = fit < np.quantile(fit, 0.9) - 4 * np.sqrt(free / 2) - 10
        source = np.arange(self.chains)
        source[stuck] = self.rng.choice(source[~stuck], stuck.sum())
        self._keep(source)
