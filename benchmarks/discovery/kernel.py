"""How near the E step comes to the processor's limits, on one thread."""

import time
import timeit
from collections.abc import Iterator
from functools import partial

import numba
import numpy as np

from benchmarks.common import Result
from benchmarks.discovery.synthetic import random_tree
from latentree.model.inference.circuit import Circuit, Stopping, flatten, links_of
from latentree.model.inference.kernels import layout
from latentree.model.inference.kernels.simd import width_of
from latentree.model.model import ancestral_sample
from latentree.model.rows import Rows


@numba.njit
def _stream(a, b, times):
    for _ in range(times):
        for i in range(a.size):
            a[i] += b[i]


def _least(job) -> float:
    job()
    return min(timeit.repeat(job, timer=time.thread_time, number=1, repeat=7))


def _demands(ops: np.ndarray) -> tuple[float, float]:
    """The floating-point operations and the bytes loaded and stored in one E step."""
    flops = moved = 0
    for op, below in zip(ops[1:], ops, strict=False):
        patterns, own = op[layout.PATTERNS], width_of(op[layout.STATES])
        if op[layout.KIND] == layout.PRODUCT:
            factors, free = op[layout.FACTORS], op[layout.FREE_FACTORS]
            flops += patterns * own * (factors - 1 + free)
            moved += patterns * (8 * own * (factors + 2 + 2 * free) + 4 * (factors + free))
        elif op[layout.KIND] == layout.EDGE:
            other = width_of(below[layout.STATES])
            products = below[layout.STATES] * own + own * other + op[layout.STATES] * other
            flops += patterns * (2 * products + own + other)
            moved += patterns * 8 * (7 * own + 4 * other)
    return flops, moved


def limits() -> Iterator[Result]:
    rng = np.random.default_rng(0)
    tree = random_tree(70, rng)
    states = tuple(tree.states[column] for column in range(70))
    rows = Rows.from_codes(ancestral_sample(tree, 10_240, rng).codes.T, np.ones(10_240), states)
    tree = tree.reroot(tree.centre(tree.root, rows.entropies))
    circuit, stop = Circuit(links_of(tree), rows), np.zeros(1, np.uint8)
    start = flatten(tree.tables[node] for node in tree.order)
    start *= rng.uniform(0.1, 1, start.size)

    def optimise():
        return circuit.maximise(start, Stopping(50, 0.0), stop)

    seconds, ops = _least(optimise) / optimise().steps, circuit.arrays[0]
    flops, moved = _demands(ops)
    yield Result("One step of EM: 70 columns, 10,240 rows", f"{1e3 * seconds:.2f} ms")
    size = int(ops[-1, layout.VALUES]) + layout.BATCH_ROWS  # messages, and as many counts
    for memory, numbers in ("as much memory", size), ("the nearest cache", 1_024):
        a, b, times = np.zeros(numbers), np.ones(numbers), 5_000_000 // numbers
        bandwidth = 24 * numbers * times / _least(partial(_stream, a, b, times))
        measure = f"Its loads and stores, against `a += b` in {memory}"
        yield Result(measure, _share(moved / seconds, bandwidth, "GB/s"))
    square = np.ones((1_000, 1_000))
    peak = 2e9 / _least(lambda: square @ square)
    yield Result(
        "Its arithmetic, against a matrix product", _share(flops / seconds, peak, "GFLOP/s")
    )


def _share(rate: float, limit: float, unit: str) -> str:
    return f"{rate / limit:.0%}: {rate / 1e9:.0f} of {limit / 1e9:.0f} {unit}"
