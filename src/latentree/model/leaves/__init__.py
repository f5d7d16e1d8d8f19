"""The families of distribution that a column may have, given its latent."""

from typing import Protocol

import numpy as np

from latentree.arrays import Bytes, Floats, Ids, Ints


class Leaf(Protocol):
    """A distribution for each state of a parent, held as mean parameters.

    A mixture of the parent's states has the same mixture of their mean parameters, so the moves of
    the search can take `step @ table` whatever the family: that is moment matching.
    """

    @property
    def table(self) -> Floats:
        """The expected sufficient statistics, as [parent state, statistic]."""

    @property
    def family(self) -> int:
        """Its kind of block for the optimiser, from `kernels.layout`."""

    @property
    def n_parameters(self) -> int:
        """The free ones."""

    def evidence(self, codes: Bytes) -> tuple[Floats, Ids]:
        """A column's cells as [pattern, padded statistic], and each row's pattern."""

    def sample(self, parent_states: Ints, rng: np.random.Generator) -> Ints:
        """A draw for each of these states of the parent."""

    def mutual_information(self, parent_sizes: Floats) -> float:
        """With a parent of this distribution, in bits."""
