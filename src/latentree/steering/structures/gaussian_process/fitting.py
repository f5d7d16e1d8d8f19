"""Keep a committee's kernels in step with its answers, and fit the classifier that it stands for.

A committee holds `answers` [answer, (row, label, option)], the numbers of `options` and of
`tells`, how many answers it was `tuned` on, and each label's kernel: `weights`, `columns`, `noise`.
"""

import numpy as np
from numpy.typing import NDArray

from latentree.arrays import Floats, Ints
from latentree.steering.protocol import Arrays
from latentree.steering.structures.gaussian_process.classifier import (
    INLIER,
    OUTLIER,
    UNCHECKED,
    Calibration,
    Classifier,
    LabelGroup,
    Observations,
)
from latentree.steering.structures.gaussian_process.hyperparameters import (
    MAX_SELECTED,
    Sample,
    maximise_marginal_likelihood,
    prior_medians,
    select_columns,
)
from latentree.steering.structures.gaussian_process.kernel import InputSpace, Kernel
from latentree.steering.structures.gaussian_process.posterior import Nystrom, fit_posterior
from latentree.steering.structures.gaussian_process.settings import Settings

MAX_TUNING_GROUPS = 12
MIN_BETA = 1e-20  # any less is the prior too, and would overflow single precision
BETA_TIMES_NOISE = {"squared": 0.5, "logistic": 0.1}


def _observations(answers: NDArray[np.int32], labels: int) -> list[Observations]:
    own = (answers[answers[:, 1] == label].astype(np.int64) for label in range(labels))
    return [Observations.of(part[:, 0], part[:, 2]) for part in own]


def _targets(data: list[Observations], chosen: Ints, options: int) -> Floats:
    """[row, output], for labels answered on the same rows."""
    return np.hstack([own.targets(chosen, options)[:, int(options == 2) :] for own in data])


def _group_labels(data: list[Observations], keys: list[bytes]) -> list[list[int]]:
    """The labels that have the same rows and the same key."""
    groups: dict[tuple[bytes, ...], list[int]] = {}
    for label, (own, key) in enumerate(zip(data, keys, strict=True)):
        groups.setdefault((own.rows.tobytes(), own.counts.tobytes(), key), []).append(label)
    return list(groups.values())


def _tuning_sample(space: InputSpace, data: list[Observations], options: int) -> Sample:
    chosen = data[0].subsample(space.settings.tuning_rows)
    targets = _targets(data, chosen, options)
    if options > 2:  # only differences between options matter, among those that were given
        targets = targets[:, targets.max(axis=0) > -1]
        targets -= targets.mean(axis=1, keepdims=True)
    return Sample(space.items(data[0].rows[chosen]), targets)


def update_committee(
    space: InputSpace, before: Arrays | None, answers: NDArray[np.int32], labels: int, options: int
) -> Arrays:
    tells = before["tells"] + 1 if before else np.array([0])
    current = {"answers": answers, "options": np.array([options]), "tells": tells}
    growth = space.settings.retuning_growth
    if before and len(before["noise"]) == labels and len(answers) < growth * before["tuned"][0]:
        return before | current
    data = _observations(answers, labels)
    varied = [label for label in range(labels) if len(np.unique(data[label].options)) > 1]
    own = {
        label: select_columns(space, _tuning_sample(space, [data[label]], options))
        for label in varied
    }
    rest = [data[label] for label in varied if own[label] is None]
    groups = sorted(
        _group_labels(rest, [b""] * len(rest)), key=lambda g: -len(g) * len(rest[g[0]].rows)
    )
    samples = [
        _tuning_sample(space, [rest[n] for n in g], options) for g in groups[:MAX_TUNING_GROUPS]
    ]
    shared = maximise_marginal_likelihood(space, samples) if samples else prior_medians(space)
    tuned = [own.get(label) or shared for label in range(labels)]
    columns = np.full((labels, MAX_SELECTED), -1)
    for label, one in enumerate(tuned):
        columns[label, : len(one.columns)] = one.columns
    return current | {
        "tuned": np.array([len(answers)]),
        "weights": np.array([one.weights for one in tuned]),
        "noise": np.array([one.noise for one in tuned]),
        "columns": columns,
    }


def _find_outliers(
    data: list[Observations], groups: list[LabelGroup], beta: float | None, settings: Settings
) -> tuple[Calibration, list[Ints]]:
    """Compare each fitted answer with what the other rows make of its row."""
    scores = {
        label: group.by_option(group.posterior.leave_one_out())[:, position]
        for group in groups
        for position, label in enumerate(group.labels)
    }
    fitted = [own.subsample(settings.fitted_rows) for own in data]
    support = [np.bincount(own.options)[own.options] for own in data]
    every = np.concatenate([scores[label] for label in range(len(data))])
    given = np.concatenate([own.options[at] for own, at in zip(data, fitted, strict=True)])
    # The other rows can say nothing for an answer that none of them was given.
    shared = np.concatenate([own[at] > 1 for own, at in zip(support, fitted, strict=True)])
    calibration = Calibration.fit(every[shared], given[shared], beta, settings)
    statuses = [np.full(len(own.rows), UNCHECKED) for own in data]
    for label, (own, at, status) in enumerate(zip(data, fitted, statuses, strict=True)):
        against = calibration.outliers(calibration.probabilities(scores[label]), own.options[at])
        status[at] = np.where(against, OUTLIER, INLIER)
        # A row that was answered again is one that the person insists on.
        status[(support[label] < settings.min_outlier_support) | (own.counts > 1)] = INLIER
    return calibration, statuses


def fit_classifier(
    space: InputSpace, committee: Arrays, loss: str, beta: float | None
) -> Classifier:
    """With no beta, the functions are fitted again without the outliers."""
    options, weights = int(committee["options"][0]), committee["weights"]
    columns = committee["columns"]
    data = _observations(committee["answers"], len(weights))
    hashes = [row.tobytes() for row in np.hstack([weights, columns])]
    kernels = {
        name: Kernel(space, weights[label], columns[label][columns[label] >= 0])
        for label, name in enumerate(hashes)
    }

    nystroms: dict[tuple[bytes, bytes], Nystrom] = {}

    def fit_group(labels: list[int], dropped: NDArray[np.bool_] | None = None) -> LabelGroup:
        first, noise = data[labels[0]], committee["noise"][labels[0]]
        at = first.subsample(space.settings.fitted_rows)
        key = hashes[labels[0]], first.rows.tobytes() + at.tobytes()
        if key not in nystroms:
            nystroms[key] = Nystrom(kernels[key[0]], space.items(first.rows[at]))
        kept = np.ones(len(at), bool) if dropped is None else ~dropped[at]
        targets = _targets([data[label] for label in labels], at, options)
        strength = max(beta or float(BETA_TIMES_NOISE[loss] / noise), MIN_BETA)
        counts = first.counts[at] * kept
        return LabelGroup(labels, fit_posterior(nystroms[key], targets, counts, loss, strength))

    groups = [fit_group(labels) for labels in _group_labels(data, hashes)]
    calibration, statuses = _find_outliers(data, groups, beta, space.settings)
    if beta is None:
        dropped = [own == OUTLIER for own in statuses]
        intact = {tuple(g.labels): g for g in groups if not dropped[g.labels[0]].any()}
        keys = [name + own.tobytes() for name, own in zip(hashes, dropped, strict=True)]
        groups = [
            intact.get(tuple(labels)) or fit_group(labels, dropped[labels[0]])
            for labels in _group_labels(data, keys)
        ]
        # A wrong answer can make a right one look wrong. With both left out, the rest decide.
        statuses = [np.where(own == OUTLIER, UNCHECKED, own) for own in statuses]
    return Classifier(data, statuses, options, groups, calibration, np.zeros(len(data)))
