"""Inference on many rows, a chunk at a time."""

from collections.abc import Iterator

import numpy as np

from latentree.arrays import Flags, Floats
from latentree.model.inference.beliefs import Beliefs
from latentree.model.joining import tree_tops
from latentree.model.model import chunk_slices
from latentree.model.rows import Rows
from latentree.model.tree import Tree, normalise


def chunks(tree: Tree, rows: Rows, width: int = 0) -> Iterator[tuple[slice, Beliefs]]:
    """`width` is how many numbers the caller holds for each row."""
    for part in chunk_slices(len(rows), max(width, min(tree.columns, 1_000)), 256):
        yield part, Beliefs(tree, rows[part])


def informed(tree: Tree, rows: Rows) -> dict[int, Flags]:
    """For each latent, the rows that answer any column of its own independent part."""
    top = tree_tops(tree)
    found = {top[latent]: np.zeros(len(rows), bool) for latent in tree.latents}
    for column, (codes, states) in enumerate(zip(rows.codes, rows.states, strict=True)):
        found[top[tree.parent[column]]] |= codes < states
    return {latent: found[top[latent]] for latent in tree.latents}


def posterior(beliefs: Beliefs, latent: int) -> Floats:
    """P(latent | row), as [row, state], without padding."""
    return normalise(beliefs.posterior(latent)[:, : beliefs.tree.states[latent]])


def transition(beliefs: Beliefs, near: int, far: int) -> Floats:
    """P(far | near, row) for two neighbouring latents, as [row, state of near, state of far]."""
    values, ids = beliefs.branch_likelihood(far, near)
    table = beliefs.table(near, far)
    return normalise(table * values[:, None, : table.shape[1]]).take(ids, axis=0)


def entropy(distributions: Floats) -> Floats:
    """In bits, along the last axis."""
    bits: Floats = -(distributions * np.log2(distributions + 1e-300)).sum(axis=-1)
    return bits
