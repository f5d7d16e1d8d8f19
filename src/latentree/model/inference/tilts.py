"""Circuits in which predictors tilt the latents' states, row by row.

A tilt is soft evidence that hangs on its latent by a fixed identity table. The same circuit on no
columns gives the sum that each row's likelihood must be divided by.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from latentree.arrays import Floats, Ids
from latentree.model.inference.circuit import Circuit, Evidence, Link, flatten
from latentree.model.inference.kernels import layout, passes
from latentree.model.inference.kernels.simd import width_of
from latentree.model.rows import Rows


class TiltedCircuit(Circuit):
    """`tilts` are [state, pattern] by latent, and `patterns` has each row's.

    It keeps a workspace between E steps, so threads cannot share one.
    """

    _streams = False

    def __init__(
        self, links: Sequence[Link], rows: Rows, tilts: Mapping[int, Floats], patterns: Ids
    ) -> None:
        nodes = dict(enumerate(tilts, max(link.node for link in links) + 1))
        hung = [Link(node, latent, len(tilts[latent])) for node, latent in nodes.items()]
        border = {node: Evidence(_padded(tilts[own]), patterns) for node, own in nodes.items()}
        super().__init__([*links, *hung], rows, border)
        self._identities = flatten(np.eye(link.states) for link in hung)
        self._latents, self._first = list(tilts), len(links)
        self._space: passes.Workspace | None = None

    def propagate(self, theta: Floats) -> tuple[dict[int, Evidence], Floats]:
        return super().propagate(np.concatenate([theta, self._identities]))

    def tilted_e_step(
        self, theta: Floats, tilts: Mapping[int, Floats]
    ) -> tuple[float, Floats, dict[int, Floats]]:
        """As `e_step`, under other tilts. Also each latent's counts, as [pattern, state]."""
        ops, index, ids, _ = self.arrays
        whole = np.concatenate([theta, self._identities])
        if self._space is None:
            size = whole.size, layout.BATCH_ROWS
            self._space = passes.workspace(ops, self._evidence, self._values, *size)
        space, counts, states = self._space, np.empty_like(whole), {}
        for op in ops[ops[:, layout.NODE] >= self._first].tolist():
            is_tilt, width = op[layout.KIND] == layout.CONSTANT, width_of(op[layout.STATES])
            start = op[layout.VALUES] + (0 if is_tilt else space.shift)
            cells = space.work[start : start + op[layout.PATTERNS] * width].reshape(-1, width)
            if (latent := self._latents[op[layout.NODE] - self._first]) not in tilts:
                continue
            if is_tilt:
                cells[:, : op[layout.STATES]] = tilts[latent].T
            else:  # where the step will leave the counts of its edge
                states[latent] = cells[:, : op[layout.STATES]]
        value = passes.e_step(ops, index, ids, self.rows.weights, whole, space, counts)
        return value, counts[: theta.size], states


def _padded(tilt: Floats) -> Floats:
    values = np.zeros((tilt.shape[1], width_of(len(tilt))))
    values[:, : len(tilt)] = tilt.T
    return values


def latents_alone(
    links: Sequence[Link], weights: Floats, tilts: Mapping[int, Floats]
) -> TiltedCircuit:
    """Of the latents' `links`, with a row of no answers for each pattern of the tilts."""
    rows = Rows(np.empty((0, len(weights)), np.uint8), weights, ())
    # The kernels need a child on every latent.
    flat = {own.node: np.ones((own.states, len(weights))) for own in links if own.node not in tilts}
    return TiltedCircuit(links, rows, {**tilts, **flat}, np.arange(len(weights), dtype=np.uint32))
