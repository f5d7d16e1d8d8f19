"""Latent class analysis beside StepMix, on simulated rows and one thread."""

from collections.abc import Iterator

import numpy as np

import latentree as lt
from benchmarks.common import Result, timed
from latentree.search.warm_up import load_kernels

ROWS, COLUMNS, CLASSES, STARTS = 100_000, 40, 6, 10


def simulated(categories: int) -> np.ndarray:
    rng = np.random.default_rng(0)
    classes = rng.choice(CLASSES, ROWS, p=rng.dirichlet(np.full(CLASSES, 5)))
    profiles = rng.dirichlet(np.full(categories, 2), (COLUMNS, CLASSES)).cumsum(axis=2)
    return np.column_stack([(rng.random((ROWS, 1)) > p[classes, :-1]).sum(1) for p in profiles])


def against_stepmix() -> Iterator[Result]:
    load_kernels()
    yield from _compare("binary", 2)
    yield from _compare("categorical", 4)


def _compare(measurement: str, categories: int) -> Iterator[Result]:
    from stepmix import StepMix

    cells = simulated(categories)
    ours, our_time = timed(lambda: lt.LatentClasses(CLASSES, n_starts=STARTS, n_jobs=1).fit(cells))
    peer = StepMix(CLASSES, measurement=measurement, n_init=STARTS, random_state=0, progress_bar=0)
    _, their_time = timed(lambda: peer.fit(cells))
    ratio, lead = their_time / our_time, ours.log_likelihood_ - peer.score(cells) * ROWS
    name = f"Latent classes, {categories} answers a column"
    figure = f"{ratio:.0f} times ({our_time:.2f} s and {their_time:.0f} s)"
    yield Result(f"{name}: speed against StepMix", figure, "50 times", ratio >= 50)
    yield Result(
        f"{name}: log-likelihood less StepMix's", f"{lead:+.5f}", "0 or more", lead > -1e-6
    )
