"""From answers to calibrated probabilities, where an answer may be an outlier."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from latentree.arrays import Floats, Ints
from latentree.steering.posterior import ERROR_PRIOR, ERROR_RATES
from latentree.steering.structures.gaussian_process.kernel import Points
from latentree.steering.structures.gaussian_process.posterior import Posterior
from latentree.steering.structures.gaussian_process.settings import Settings
from latentree.steering.structures.majority import majority

MAX_CALIBRATION_CELLS = 15_000
# An unchecked answer was left out of the fit: it is judged when its row is predicted.
INLIER, OUTLIER, UNCHECKED = range(3)


class Observations(NamedTuple):
    """The answers about one label: a row's class, or whether it has one tag."""

    rows: Ints  # each once, in the order of their last answers
    options: Ints  # the answer given most often, and the later on a tie
    counts: Floats  # of answers
    answers: Ints  # every answer, as [answer, (position in `rows`, option)]

    @classmethod
    def of(cls, rows: Ints, options: Ints) -> "Observations":
        backwards, first, position = np.unique(rows[::-1], return_index=True, return_inverse=True)
        order = np.argsort(-first)
        position = np.argsort(order)[position[::-1]]
        counts, answers = np.bincount(position).astype(float), np.column_stack([position, options])
        return cls(backwards[order], options[majority(position, options)], counts, answers)

    def targets(self, chosen: Ints, options: int) -> Floats:
        """The mean of the answers, as -1 or 1, for these positions in `rows` and each option."""
        place = np.full(len(self.rows), len(chosen))
        place[chosen] = np.arange(len(chosen))
        cells = place[self.answers[:, 0]] * options + self.answers[:, 1]
        tally = np.bincount(cells, minlength=(len(chosen) + 1) * options).reshape(-1, options)
        targets: Floats = 2 * tally[:-1] / self.counts[chosen, None] - 1
        return targets

    def subsample(self, most: int) -> Ints:
        """Positions in `rows`: the latest, and a fixed choice of the rest, fair to rare answers."""
        priority = (self.rows * 0.6180339887498949) % 1
        priority *= np.sqrt(np.bincount(self.options)[self.options])
        priority[-most // 4 :] = -1
        return np.sort(np.argsort(priority, kind="stable")[:most])


def softmax(logits: Floats) -> Floats:
    """With a floor, so that odds stay finite."""
    powers = np.exp(np.maximum(logits - logits.max(axis=-1, keepdims=True), -60))
    shares: Floats = powers / powers.sum(axis=-1, keepdims=True)
    return shares


@dataclass(frozen=True)
class Calibration:
    """Temperature scaling, with the person's rate of errors."""

    inverse_temperature: float
    error_rate: float
    outlier_log_odds: float  # against an answer, from the other rows

    @classmethod
    def fit(
        cls, scores: Floats, options: Ints, beta: float | None, settings: Settings
    ) -> "Calibration":
        """Posterior means on a grid, from leave-one-out scores [answer, option]."""
        step, others = scores.size // MAX_CALIBRATION_CELLS + 1, scores.shape[1] - 1
        scores, options = scores[::step], options[::step]
        z = np.linspace(-7, 5, 17)
        grid = settings.inverse_temperature * np.exp(settings.inverse_temperature_deviation * z)
        given = softmax(grid[:, None, None] * scores)[:, np.arange(len(options)), options, None]
        seen = given * (1 - ERROR_RATES) + (1 - given) * ERROR_RATES / others
        logs = np.log(seen).sum(axis=1) + np.log(ERROR_PRIOR) - np.square(z)[:, None] / 2
        weights = softmax(logs.ravel()).reshape(logs.shape)
        inverse_temperature = float(np.exp(weights.sum(axis=1) @ np.log(grid)))
        rate = float(np.exp(weights.sum(axis=0) @ np.log(ERROR_RATES)))
        trust = float(np.log(settings.outlier_odds * others * (1 - rate) / rate))
        return cls(inverse_temperature, rate, max(trust, settings.min_outlier_log_odds, beta or 0))

    def probabilities(self, scores: Floats) -> Floats:
        return softmax(self.inverse_temperature * scores)

    def outliers(self, probabilities: Floats, options: Ints) -> NDArray[np.bool_]:
        """For [answer, option], whether another option is far likelier than the one given."""
        odds = probabilities.max(axis=1) / probabilities[np.arange(len(options)), options]
        outliers: NDArray[np.bool_] = np.log(odds) > self.outlier_log_odds
        return outliers


@dataclass(frozen=True, eq=False)
class LabelGroup:
    """Labels that were answered on the same rows, and share a kernel."""

    labels: list[int]
    posterior: Posterior

    def by_option(self, values: Floats) -> Floats:
        """[..., output] as [..., label, option]. With two options, one output serves both."""
        if values.shape[-1] == len(self.labels):
            return np.stack([-values, values], axis=-1)
        return values[..., None, :]


@dataclass(frozen=True, eq=False)
class Classifier:
    observations: Sequence[Observations]  # [label]
    status: Sequence[Ints]  # [label][position in its rows]
    options: int
    groups: Sequence[LabelGroup]
    calibration: Calibration
    shifts: Floats  # [label]: added to its scores, where there are two options

    def probabilities(self, points: Points) -> Floats:
        """[row, label, option], from the features alone."""
        return self._smooth(self._raw_probabilities(points))

    def _smooth(self, probabilities: Floats) -> Floats:
        """However well n answers fit, they cannot rule out an exception in every few n rows."""
        lapses = np.array([[0.5 / (len(own.rows) + 1)] for own in self.observations])
        smooth: Floats = probabilities * (1 - lapses) + lapses / self.options
        return smooth

    def _raw_probabilities(self, points: Points) -> Floats:
        raw = np.empty((len(points), len(self.observations), self.options))
        for group in self.groups:
            scores = group.posterior.scores(*group.posterior.moments(points)[:2])
            scores += self.shifts[group.labels]
            raw[:, group.labels] = self.calibration.probabilities(group.by_option(scores))
        return raw

    def item_probabilities(self, rows: Ints, points: Points) -> Floats:
        """[row, label, option] for distinct rows, where an inlier is the likeliest option."""
        raw, error = self._raw_probabilities(points), self.calibration.error_rate
        shares = self._smooth(raw)
        for label, own in enumerate(self.observations):
            _, row, at = np.intersect1d(rows, own.rows, assume_unique=True, return_indices=True)
            given, status = own.options[at], self.status[label][at]
            outliers = self.calibration.outliers(raw[row, label], given)
            inliers = (status == INLIER) | ((status == UNCHECKED) & ~outliers)
            row, given = row[inliers], given[inliers]
            prior = shares[row, label, given]
            right = prior * (1 - error)
            right = np.maximum(right / (right + (1 - prior) * error / (self.options - 1)), 0.51)
            shares[row, label, given] = 0
            shares[row, label] *= ((1 - right) / shares[row, label].sum(axis=1))[:, None]
            shares[row, label, given] = right
        return shares
