"""The neighbour graph, against one built an edge at a time."""

import numpy as np
import pytest

from latentree.steering.features.graph import (
    Links,
    NeighbourGraph,
    gaussian_affinity,
    shifted_affinity,
)

NODES = np.random.default_rng(0).normal(size=(40, 3))
NAIVE = {
    np.ones_like: lambda square, squares: 1.0,
    gaussian_affinity: lambda square, squares: np.exp(-square / max(squares)),
    shifted_affinity: lambda square, squares: np.exp(
        (min(squares) - square) / (np.mean(squares) - min(squares))
    ),
}


def naive_links(rows, ranks, affinity):
    links = np.zeros((len(rows), len(NODES)))
    for i, row in enumerate(rows):
        ranked = sorted((np.square(row - node).sum(), j) for j, node in enumerate(NODES))[ranks]
        for square, j in ranked:
            links[i, j] = NAIVE[affinity](square, [square for square, _ in ranked])
    return links


@pytest.mark.parametrize("affinity", NAIVE)
@pytest.mark.parametrize(("loops", "mutual"), [(True, 0), (False, 5)])
def test_the_graph_its_walk_and_its_spectrum_match_the_naive_ones(affinity, loops, mutual):
    links = naive_links(NODES, slice(0 if loops else 1, 6), affinity)
    adjacency = (links + links.T) / 2 + mutual * np.sqrt(links * links.T)
    degrees = adjacency.sum(axis=0)
    laplacian = np.eye(40) - adjacency / np.sqrt(np.outer(degrees, degrees))

    graph = NeighbourGraph.of(NODES, 5, affinity, loops, mutual)
    values, vectors = graph.spectrum(7)
    assert graph.adjacency.toarray() == pytest.approx(adjacency)
    assert graph.transitions().toarray() == pytest.approx(adjacency / degrees)
    assert values == pytest.approx(np.linalg.eigvalsh(laplacian)[:7], abs=1e-7)
    assert laplacian @ vectors == pytest.approx(vectors * values, abs=1e-7)


@pytest.mark.parametrize("affinity", NAIVE)
def test_new_rows_take_the_weighted_mean_of_their_neighbours(affinity):
    rng = np.random.default_rng(1)
    rows, values = rng.normal(size=(9, 3)), rng.normal(size=(40, 2))
    links = naive_links(rows, slice(4), affinity)
    expected = links @ values / links.sum(axis=1, keepdims=True)
    assert Links.of(rows, NODES, 4, affinity).interpolate(values) == pytest.approx(expected)


@pytest.mark.parametrize("pieces", [3, 60])
def test_a_graph_in_pieces_has_a_null_vector_for_each(pieces):
    nodes = np.vstack([NODES[:5] + 100 * piece for piece in range(pieces)])
    values, vectors = NeighbourGraph.of(nodes, 4, gaussian_affinity).spectrum(50)
    assert (values < 1e-9).sum() == min(pieces, 50)
    assert vectors.T @ vectors == pytest.approx(np.eye(len(values)), abs=1e-9)


def test_one_node_is_a_graph():
    values, vectors = NeighbourGraph.of(NODES[:1], 7, gaussian_affinity).spectrum(100)
    assert values == pytest.approx([0])
    assert np.abs(vectors) == pytest.approx(np.ones((1, 1)))
