"""Keep a committee's kernels in step with its answers, and work out the belief that it stands for.

A committee holds `answers` [answer, (row, label, option)], the number of `options`, how many
answers it was `tuned` on, and for each label its kernel's `weights`, `focus` and `noise`.
"""

import numpy as np
from numpy.typing import NDArray

from latentree.arrays import Floats, Ints
from latentree.interview.protocol import Arrays
from latentree.structures.gaussian_belief import LEAST_SUPPORT, Belief, Calibration, Group, Told
from latentree.structures.gaussian_process import posterior
from latentree.structures.kernel_space import Kernel, Space
from latentree.structures.kernel_tuning import MOST_IN_FOCUS, Sample, focused, tune, untuned

GROWTH = 1.1  # kernels are tuned again when the answers have grown by this factor
TUNING_ROWS = 300
TUNING_GROUPS = 12
FITTED_ROWS = 8_000
CHECKED_BLOCK = 2_000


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
    told_now = {"answers": answers, "options": np.array([options])}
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
    focus = np.full((labels, MOST_IN_FOCUS), -1)
    for label, one in enumerate(tuned):
        focus[label, : len(one.focus)] = one.focus
    return told_now | {
        "tuned": np.array([len(answers)]),
        "weights": np.array([one.weights for one in tuned]),
        "noise": np.array([one.noise for one in tuned]),
        "focus": focus,
    }


def believe(space: Space, committee: Arrays, loss: str, beta: float | None) -> Belief:
    options = int(committee["options"][0])
    told = _by_label(committee["answers"], len(committee["noise"]))
    names = [row.tobytes() for row in np.hstack([committee["weights"], committee["focus"]])]
    kernels = {
        name: Kernel(space, weights, focus[focus >= 0])
        for name, weights, focus in zip(
            names, committee["weights"], committee["focus"], strict=True
        )
    }

    def fitted(labels: list[int], chosen: Ints) -> Group:
        first, noise = told[labels[0]], committee["noise"][labels[0]]
        targets = _targets([told[label] for label in labels], chosen, options)
        strength = beta or (0.5 if loss == "squared" else 0.1) / noise
        kernel, points = kernels[names[labels[0]]], space.items(first.rows[chosen])
        return Group(
            labels, posterior(kernel, points, targets, first.counts[chosen], loss, strength)
        )

    groups, scores, checked = {}, {}, {}
    for labels in _alike(told, names):
        chosen = told[labels[0]].sample(FITTED_ROWS)
        group = groups[tuple(labels)] = fitted(labels, chosen)
        for label, own in zip(
            labels, group.by_option(group.process.held_out).swapaxes(0, 1), strict=True
        ):
            # The other rows can say nothing for an answer that hardly any of them was given.
            given = told[label].options[chosen]
            support = np.bincount(given, minlength=options)[given]
            scores[label], checked[label] = own[support > 1], chosen[support > 1]
    calibration = Calibration.of(
        np.concatenate(list(scores.values())),
        np.concatenate([told[label].options[checked[label]] for label in scores]),
    )
    overruled = [np.zeros(len(own.rows), bool) for own in told]
    for label, own_told in enumerate(told):
        given = own_told.options[checked[label]]
        overruled[label][checked[label]] = calibration.overrules(scores[label], given)
        supported = np.bincount(own_told.options)[own_told.options] >= LEAST_SUPPORT
        overruled[label] &= supported & (own_told.counts == 1)  # to repeat an answer is to insist
    kept = list(groups.values())
    if beta is None:
        marks = [name + own.tobytes() for name, own in zip(names, overruled, strict=True)]
        kept = []
        for labels in _alike(told, marks):
            chosen, dropped = told[labels[0]].sample(FITTED_ROWS), overruled[labels[0]]
            same = None if dropped.any() else groups.get(tuple(labels))
            kept.append(same or fitted(labels, chosen[~dropped[chosen]]))
    return Belief(told, overruled, options, kept, calibration)
