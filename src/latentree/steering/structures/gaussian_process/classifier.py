"""From answers to calibrated probabilities, with the answers that the rest contradict set aside."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from latentree.arrays import Floats, Ints
from latentree.steering.posterior import ERROR_PRIOR, ERROR_RATES
from latentree.steering.structures.gaussian_process.kernel import Points
from latentree.steering.structures.gaussian_process.posterior import Process

SHARPNESS, SHARPNESS_LEEWAY = 2.0, 0.5  # a log-normal prior on the factor from scores to logits
CALIBRATION_CELLS = 15_000
OVERRULING_ODDS = 3.0
MIN_BAR = 5.0
# An untried answer is one that was left out of the fit: it is judged when its row is predicted.
STANDS, OVERRULED, UNTRIED = range(3)


class Told(NamedTuple):
    """The answers about one label: a row's class, or whether it has one tag."""

    rows: Ints  # each once, in the order of their last answers
    options: Ints  # the answer given most often, and the later on a tie
    counts: Floats  # of answers
    answers: Ints  # every answer, as [answer, (position in `rows`, option)]

    @classmethod
    def of(cls, rows: Ints, options: Ints) -> "Told":
        backwards, first, position = np.unique(rows[::-1], return_index=True, return_inverse=True)
        order = np.argsort(-first)
        position = np.argsort(order)[position[::-1]]
        pairs = position * (options.max(initial=0) + 1) + options
        _, pair, times = np.unique(pairs, return_inverse=True, return_counts=True)
        ranked = np.lexsort((np.arange(len(rows)), times[pair], position))
        counts = np.bincount(position)
        winners = options[ranked[counts.cumsum() - 1]]
        answers = np.column_stack([position, options])
        return cls(backwards[order], winners, counts.astype(float), answers)

    def targets(self, chosen: Ints, options: int) -> Floats:
        """The mean of the answers, as -1 or 1, for these positions in `rows` and each option."""
        place = np.full(len(self.rows), len(chosen))
        place[chosen] = np.arange(len(chosen))
        cells = place[self.answers[:, 0]] * options + self.answers[:, 1]
        tally = np.bincount(cells, minlength=(len(chosen) + 1) * options).reshape(-1, options)
        targets: Floats = 2 * tally[:-1] / self.counts[chosen, None] - 1
        return targets

    def sample(self, most: int) -> Ints:
        """Positions in `rows`: all, or the latest and a fixed choice of the rest that is fair to
        rare answers."""
        if len(self.rows) <= most:
            return np.arange(len(self.rows))
        luck = (self.rows * 0.6180339887498949) % 1
        luck *= np.sqrt(np.bincount(self.options)[self.options])
        luck[-most // 4 :] = -1
        return np.sort(np.argsort(luck, kind="stable")[:most])


def softmax(logits: Floats) -> Floats:
    powers = np.exp(np.maximum(logits - logits.max(axis=-1, keepdims=True), -60))
    shares: Floats = powers / powers.sum(axis=-1, keepdims=True)
    return shares


@dataclass(frozen=True)
class Calibration:
    sharpness: float
    error_rate: float
    bar: float  # the log odds against an answer, from the other rows, that overrule it

    @classmethod
    def of(cls, scores: Floats, options: Ints, beta: float | None) -> "Calibration":
        """Fitted to held-out scores [answer, option]."""
        step, others = scores.size // CALIBRATION_CELLS + 1, scores.shape[1] - 1
        scores, options = scores[::step], options[::step]
        strayed = np.linspace(-7, 5, 17)
        grid = SHARPNESS * np.exp(SHARPNESS_LEEWAY * strayed)
        given = softmax(grid[:, None, None] * scores)[:, np.arange(len(options)), options, None]
        seen = given * (1 - ERROR_RATES) + (1 - given) * ERROR_RATES / others
        logs = np.log(seen).sum(axis=1) + np.log(ERROR_PRIOR) - np.square(strayed)[:, None] / 2
        weights = softmax(logs.ravel()).reshape(logs.shape)
        sharpness = float(np.exp(weights.sum(axis=1) @ np.log(grid)))
        rate = float(np.exp(weights.sum(axis=0) @ np.log(ERROR_RATES)))
        trust = float(np.log(OVERRULING_ODDS * others * (1 - rate) / rate))
        return cls(sharpness, rate, max(trust, MIN_BAR, beta or 0))

    def chances(self, scores: Floats) -> Floats:
        return softmax(self.sharpness * scores)

    def overrules(self, chances: Floats, options: Ints) -> NDArray[np.bool_]:
        """For [answer, option], whether another option is far likelier than the one given."""
        odds = chances.max(axis=1) / chances[np.arange(len(options)), options]
        overruled: NDArray[np.bool_] = np.log(odds) > self.bar
        return overruled


@dataclass(frozen=True, eq=False)
class Group:
    """Labels that were answered on the same rows, and share a kernel."""

    labels: list[int]
    process: Process

    def by_option(self, values: Floats) -> Floats:
        """[..., output] as [..., label, option]. With two options, one output serves both."""
        if values.shape[-1] == len(self.labels):
            return np.stack([-values, values], axis=-1)
        return values[..., None, :]


@dataclass(frozen=True, eq=False)
class Belief:
    told: Sequence[Told]  # [label]
    verdicts: Sequence[Ints]  # [label][position in its rows]
    options: int
    groups: Sequence[Group]
    calibration: Calibration
    shifts: Floats  # [label]: added to its scores, where there are two options

    def chances(self, points: Points) -> Floats:
        """[row, label, option], from the features alone."""
        return self._tempered(self._calibrated(points))

    def _tempered(self, chances: Floats) -> Floats:
        """However well n answers fit, they cannot rule out an exception in every few n rows."""
        lapses = np.array([[0.5 / (len(told.rows) + 1)] for told in self.told])
        tempered: Floats = chances * (1 - lapses) + lapses / self.options
        return tempered

    def _calibrated(self, points: Points) -> Floats:
        chances = np.empty((len(points), len(self.told), self.options))
        for group in self.groups:
            scores = group.process.scores(*group.process.moments(points)[:2])
            scores += self.shifts[group.labels]
            chances[:, group.labels] = self.calibration.chances(group.by_option(scores))
        return chances

    def of_items(self, rows: Ints, points: Points) -> Floats:
        """[row, label, option], where an answer that stands is always the likeliest option.

        No row may come twice.
        """
        calibrated, error = self._calibrated(points), self.calibration.error_rate
        chances = self._tempered(calibrated)
        for label, told in enumerate(self.told):
            _, row, at = np.intersect1d(rows, told.rows, assume_unique=True, return_indices=True)
            given, verdicts = told.options[at], self.verdicts[label][at]
            doubted = self.calibration.overrules(calibrated[row, label], given)
            stands = (verdicts == STANDS) | ((verdicts == UNTRIED) & ~doubted)
            row, given = row[stands], given[stands]
            own = chances[row, label, given]
            right = own * (1 - error)
            right = np.maximum(right / (right + (1 - own) * error / (self.options - 1)), 0.51)
            chances[row, label, given] = 0
            chances[row, label] *= ((1 - right) / chances[row, label].sum(axis=1))[:, None]
            chances[row, label, given] = right
        return chances
