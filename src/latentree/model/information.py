"""How much the two ends of an edge tell of each other."""

import numpy as np

from latentree.model.tree import Tree


def edge_information(tree: Tree, node: int) -> float:
    """The mutual information between a node and its parent, in bits."""
    return tree.distribution(node).mutual_information(tree.marginal(tree.parent[node]))


def edge_distance(tree: Tree, node: int) -> float:
    """Rajski's distance: 0 where each end fixes the other, and 1 where they are independent."""
    joint = tree.marginal(tree.parent[node])[:, None] * tree.tables[node]
    entropy = float(-(joint * np.log2(joint + 1e-300)).sum())
    return max(0.0, 1 - edge_information(tree, node) / entropy) if entropy > 1e-12 else 1.0


def strongest_first(tree: Tree, latent: int) -> list[int]:
    """A latent's own columns."""
    columns = [node for node in tree.children[latent] if node < tree.columns]
    return sorted(columns, key=lambda node: -round(edge_information(tree, node), 6))
