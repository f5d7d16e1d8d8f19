"""How much each of many columns and latents tells of each other."""

from collections.abc import Sequence
from itertools import combinations_with_replacement

import numpy as np

from latentree.arrays import Singles
from latentree.model import pairs
from latentree.search.context import Context


def pairwise_information(context: Context) -> Singles:
    rows, spans = context.rows, pairs.spans(context.rows.states)
    bands = [pairs.of_columns(rows, span) for span in spans]
    return information_among(bands, context)


def information_among(bands: list[pairs.Band], context: Context) -> Singles:
    """Of each pair of the bands' variables, with 0 on the diagonal."""
    ends = np.cumsum([0, *(len(band.sizes) for band in bands)])
    strength = np.zeros((ends[-1], ends[-1]), np.float32)

    def fill(tile: tuple[int, ...]) -> None:
        if not context.workers.stopped:
            down, across = (slice(ends[n], ends[n + 1]) for n in tile)
            own = pairs.information(bands[tile[0]], bands[tile[1]], context.rows.weights)
            own = np.triu(own, 1) + np.triu(own, 1).T if down == across else own
            strength[down, across], strength[across, down] = own, own.T

    context.workers.map(fill, list(combinations_with_replacement(range(len(bands)), 2)))
    return strength


def belief_bands(posteriors: Sequence[Singles], context: Context) -> list[pairs.Band]:
    """From latents' posteriors, each as [state, row]."""
    spans = pairs.spans([len(own) for own in posteriors])
    return context.workers.map(lambda span: pairs.of_beliefs([posteriors[n] for n in span]), spans)


def column_gains(bands: list[pairs.Band], columns: Sequence[int], context: Context) -> Singles:
    """[latent, column]: what the latent's posterior tells of the column, less an edge's cost."""
    rows, sizes = context.rows, [size for band in bands for size in band.sizes]
    gains = np.zeros((len(sizes), len(columns)), np.float32)

    def fill(span: range) -> None:
        if not context.workers.stopped:
            own = pairs.of_columns(rows, [columns[place] for place in span])
            known = np.vstack([pairs.information(band, own, rows.weights) for band in bands])
            gains[:, span] = known - edge_costs(sizes, own.sizes, context)

    context.workers.map(fill, pairs.spans([rows.states[column] for column in columns]))
    return gains


def edge_costs(down: Sequence[int], across: Sequence[int], context: Context) -> Singles:
    """Less what `pairs.dependences` has taken off for chance."""
    freedom = np.outer(np.subtract(down, 1), np.subtract(across, 1))
    return np.asarray(freedom * (context.rows.bic_penalty - 0.5), np.float32)
