"""Random latent trees to simulate from."""

import numpy as np

from latentree.model.tree import NO_PARENT, Tree, normalise


def _table(rng, above, own, low, high):
    """Each state of the parent favours a state of the child, by a random amount."""
    favoured = rng.permutation(max(above, own))[:above] % own
    strength = rng.uniform(low, high, (above, 1))
    return normalise(
        strength * np.eye(own)[favoured] + (1 - strength) * rng.dirichlet([3] * own, above)
    )


def random_tree(columns, rng):
    """Latents have 2 or 3 states, 3 to 5 columns and up to 3 latent children.

    Columns have 2 to 4 answers.
    """
    sizes = []
    while (left := columns - sum(sizes)) > 0:
        sizes.append(left if left <= 5 else int(rng.integers(3, min(5, left - 3) + 1)))
    latents = range(columns, columns + len(sizes))
    parent = {columns: NO_PARENT}
    for latent in latents[1:]:
        above = list(parent.values())
        parent[latent] = int(rng.choice([node for node in parent if above.count(node) < 3]))
    states = {latent: int(rng.integers(2, 4)) for latent in latents}
    tables = {columns: rng.dirichlet([10] * states[columns], 1)}
    tables |= {n: _table(rng, states[parent[n]], states[n], 0.4, 0.7) for n in latents[1:]}
    for column, latent in enumerate(rng.permutation(np.repeat(latents, sizes)).tolist()):
        parent[column] = latent
        tables[column] = _table(rng, states[latent], int(rng.integers(2, 5)), 0.5, 0.8)
    return Tree(columns, parent, tables)
