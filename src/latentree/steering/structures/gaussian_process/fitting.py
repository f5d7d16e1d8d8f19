"""Keep a committee's kernels in step with its answers, and work out the belief that it stands for.

A committee holds `answers` [answer, (row, label, option)], the numbers of `options` and of
`tells`, how many answers it was `tuned` on, and each label's kernel: `weights`, `focus`, `noise`.
"""

import numpy as np
from numpy.typing import NDArray

from latentree.arrays import Floats, Ints
from latentree.steering.protocol import Arrays
from latentree.steering.structures.gaussian_process.classifier import (
    OVERRULED,
    STANDS,
    UNTRIED,
    Belief,
    Calibration,
    Group,
    Told,
)
from latentree.steering.structures.gaussian_process.hyperparameters import (
    MAX_IN_FOCUS,
    Sample,
    focused,
    tune,
    untuned,
)
from latentree.steering.structures.gaussian_process.kernel import Kernel, Space
from latentree.steering.structures.gaussian_process.posterior import Design, posterior

GROWTH = 1.1  # kernels are tuned again when the answers have grown by this factor
TUNING_ROWS = 300
TUNING_GROUPS = 12
FITTED_ROWS = 8_000
MIN_SUPPORT = 4  # an answer given to fewer rows than this is never overruled
MIN_BETA = 1e-20  # any less is the prior too, and would overflow single precision
BETA_TIMES_NOISE = {"squared": 0.5, "logistic": 0.1}


def _by_label(answers: NDArray[np.int32], labels: int) -> list[Told]:
    own = (answers[answers[:, 1] == label].astype(np.int64) for label in range(labels))
    return [Told.of(part[:, 0], part[:, 2]) for part in own]


def _targets(told: list[Told], chosen: Ints, options: int) -> Floats:
    """[row, output], for labels answered on the same rows."""
    return np.hstack([own.targets(chosen, options)[:, int(options == 2) :] for own in told])


def _alike(told: list[Told], marks: list[bytes]) -> list[list[int]]:
    """The labels that have the same rows and the same mark."""
    groups: dict[tuple[bytes, ...], list[int]] = {}
    for label, (own, mark) in enumerate(zip(told, marks, strict=True)):
        groups.setdefault((own.rows.tobytes(), own.counts.tobytes(), mark), []).append(label)
    return list(groups.values())


def _sample(space: Space, told: list[Told], options: int) -> Sample:
    chosen = told[0].sample(TUNING_ROWS)
    targets = _targets(told, chosen, options)
    if options > 2:  # only differences between options matter, among those that were given
        targets = targets[:, targets.max(axis=0) > -1]
        targets -= targets.mean(axis=1, keepdims=True)
    return Sample(space.items(told[0].rows[chosen]), targets)


def retuned(
    space: Space, before: Arrays | None, answers: NDArray[np.int32], labels: int, options: int
) -> Arrays:
    tells = before["tells"] + 1 if before else np.array([0])
    told_now = {"answers": answers, "options": np.array([options]), "tells": tells}
    if before and len(before["noise"]) == labels and len(answers) < GROWTH * before["tuned"][0]:
        return before | told_now
    told = _by_label(answers, labels)
    varied = [label for label in range(labels) if len(np.unique(told[label].options)) > 1]
    own = {label: focused(space, _sample(space, [told[label]], options)) for label in varied}
    rest = [told[label] for label in varied if own[label] is None]
    groups = sorted(_alike(rest, [b""] * len(rest)), key=lambda g: -len(g) * len(rest[g[0]].rows))
    samples = [_sample(space, [rest[n] for n in g], options) for g in groups[:TUNING_GROUPS]]
    shared = tune(space, samples) if samples else untuned(space)
    tuned = [own.get(label) or shared for label in range(labels)]
    focus = np.full((labels, MAX_IN_FOCUS), -1)
    for label, one in enumerate(tuned):
        focus[label, : len(one.focus)] = one.focus
    return told_now | {
        "tuned": np.array([len(answers)]),
        "weights": np.array([one.weights for one in tuned]),
        "noise": np.array([one.noise for one in tuned]),
        "focus": focus,
    }


def _judged(
    told: list[Told], groups: list[Group], options: int, beta: float | None
) -> tuple[Calibration, list[Ints]]:
    """Compare each fitted answer with what the other rows make of its row."""
    scores = {
        label: group.by_option(group.process.held_out())[:, position]
        for group in groups
        for position, label in enumerate(group.labels)
    }
    fitted = [own.sample(FITTED_ROWS) for own in told]
    support = [np.bincount(own.options)[own.options] for own in told]
    every = np.concatenate([scores[label] for label in range(len(told))])
    given = np.concatenate([own.options[at] for own, at in zip(told, fitted, strict=True)])
    # The other rows can say nothing for an answer that none of them was given.
    shared = np.concatenate([own[at] > 1 for own, at in zip(support, fitted, strict=True)])
    calibration = Calibration.of(every[shared], given[shared], beta)
    verdicts = [np.full(len(own.rows), UNTRIED) for own in told]
    for label, (own, at, verdict) in enumerate(zip(told, fitted, verdicts, strict=True)):
        against = calibration.overrules(calibration.chances(scores[label]), own.options[at])
        verdict[at] = np.where(against, OVERRULED, STANDS)
        verdict[(support[label] < MIN_SUPPORT) | (own.counts > 1)] = STANDS  # a repeat insists
    return calibration, verdicts


def believe(space: Space, committee: Arrays, loss: str, beta: float | None) -> Belief:
    """With no beta, the functions are fitted again without the answers that were overruled."""
    options, weights, focus = int(committee["options"][0]), committee["weights"], committee["focus"]
    told = _by_label(committee["answers"], len(weights))
    names = [row.tobytes() for row in np.hstack([weights, focus])]
    kernels = {
        name: Kernel(space, weights[label], focus[label][focus[label] >= 0])
        for label, name in enumerate(names)
    }

    designs: dict[tuple[bytes, bytes], Design] = {}

    def fitted(labels: list[int], dropped: NDArray[np.bool_] | None = None) -> Group:
        first, noise = told[labels[0]], committee["noise"][labels[0]]
        at = first.sample(FITTED_ROWS)
        key = names[labels[0]], first.rows.tobytes() + at.tobytes()
        if key not in designs:
            designs[key] = Design(kernels[key[0]], space.items(first.rows[at]))
        kept = np.ones(len(at), bool) if dropped is None else ~dropped[at]
        targets = _targets([told[label] for label in labels], at, options)
        strength = max(beta or float(BETA_TIMES_NOISE[loss] / noise), MIN_BETA)
        counts = first.counts[at] * kept
        return Group(labels, posterior(designs[key], targets, counts, loss, strength))

    groups = [fitted(labels) for labels in _alike(told, names)]
    calibration, verdicts = _judged(told, groups, options, beta)
    if beta is None:
        dropped = [own == OVERRULED for own in verdicts]
        intact = {tuple(g.labels): g for g in groups if not dropped[g.labels[0]].any()}
        marks = [name + own.tobytes() for name, own in zip(names, dropped, strict=True)]
        groups = [
            intact.get(tuple(labels)) or fitted(labels, dropped[labels[0]])
            for labels in _alike(told, marks)
        ]
        # A wrong answer can overrule a right one beside it. With both left out, the rest decide.
        verdicts = [np.where(own == OVERRULED, UNTRIED, own) for own in verdicts]
    return Belief(told, verdicts, options, groups, calibration, np.zeros(len(told)))
