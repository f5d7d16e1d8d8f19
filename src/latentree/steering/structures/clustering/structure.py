"""A division of the items into clusters, learned from answers about pairs."""

from collections.abc import Iterator, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from latentree.errors import InputError, count_noun, whole_number
from latentree.runtime.threads import one_thread
from latentree.steering.features.matrix import Features
from latentree.steering.posterior import check_beta
from latentree.steering.protocol import Answer, Arrays, Atom, Items, Structure
from latentree.steering.structures.clustering.committee import Committee, Sampler, Told
from latentree.steering.structures.clustering.questions import best_questions
from latentree.steering.structures.clustering.result import Clusters
from latentree.steering.structures.clustering.space import Space
from latentree.steering.structures.clustering.vote import Vote

MAX_CLUSTERS = 100
MAX_REVISITED = 600  # answered items that may come up in the next question


class Clustering(Structure):
    """Clusters of rows. The atom (i, j) asks whether two rows belong in the same one.

    Parameters
    ----------
    X : array, data frame or list of texts
        A row for each item.
    n_clusters : int or None
        By default, the answers decide.
    beta : float or None
        What a member loses in log weight for each answer that it goes against. By default it is
        inferred, which suits a person who is sometimes wrong.
    text, text_model
        The columns of free text, and a sentence embedding model for them.
    """

    def __init__(
        self,
        X: Any,
        n_clusters: int | None = None,
        *,
        beta: float | None = None,
        text: Any = None,
        text_model: str | None = None,
    ) -> None:
        self._configure(n_clusters, beta)
        self.features = Features.of(X, text, text_model)
        self.n_items = len(self.features)
        if self.n_clusters is not None and self.n_clusters > self.n_items:
            raise InputError(
                f"{count_noun(self.n_items, 'item')} cannot make {self.n_clusters} clusters. "
                "Ask for fewer, or leave the number out."
            )
        with one_thread():
            self._space = Space.of(self.features)
            self._places = self._space.place(self.features.matrix)
            self._anchors = self._space.anchors(self._places, self.n_clusters or 1)

    def _configure(self, n_clusters: Any, beta: Any) -> None:
        if n_clusters is not None:
            n_clusters = whole_number(n_clusters, "The number of clusters", 1, MAX_CLUSTERS)
        self.n_clusters: int | None = n_clusters
        self.beta = check_beta(beta)
        self._latest: tuple[Arrays, Vote] | None = None

    def update(
        self,
        committee: Arrays | None,
        answers: Sequence[Answer],
        new: int,
        rng: np.random.Generator,
    ) -> Arrays:
        loadings = self._space.loadings
        sampler = Sampler(self._places, loadings, self.n_clusters, self.beta, self._anchors)
        members = sampler.prior(rng) if committee is None else self._vote(committee).committee
        told = Told.of(answers, self._anchors)
        return vars(sampler.absorb(members, told, new, rng)) | told._asdict()

    def _vote(self, committee: Arrays) -> Vote:
        """The question, its proposal and the result all need the same consensus, so it is kept."""
        latest = self._latest
        if latest is None or latest[0] is not committee:
            arrays = dict(committee)
            told = Told(arrays.pop("items"), arrays.pop("pairs"))
            about = self.features, self._space, self._places, self.n_clusters
            latest = self._latest = committee, Vote(*about, Committee(**arrays), told)
        return latest[1]

    def votes(
        self, committee: Arrays, atoms: Sequence[Atom], rng: np.random.Generator
    ) -> NDArray[Any]:
        items, where = np.unique(np.array(atoms, np.int64).ravel(), return_inverse=True)
        labels = self._vote(committee).labels(items, rng, np.float32)
        together: NDArray[np.bool_] = labels[:, where[::2]] == labels[:, where[1::2]]
        return together

    def result(self, committee: Arrays, answers: Sequence[Answer]) -> Clusters:
        return Clusters(self._vote(committee), self.beta)

    def propose(
        self, committee: Arrays, answers: Sequence[Answer], size: int, rng: np.random.Generator
    ) -> Iterator[Items]:
        vote = self._vote(committee)
        revisited = rng.permutation(np.setdiff1d(vote.told.items, vote.sample))[:MAX_REVISITED]
        items = np.concatenate([vote.sample, revisited])
        labels = np.hstack([vote.sample_labels, vote.labels(revisited)])
        mentions = np.bincount(vote.told.items[vote.told.pairs[:, :2]].ravel(), None, self.n_items)
        shares = vote.consensus.shares(labels)
        for chosen in best_questions(
            np.ascontiguousarray(labels.T), shares, mentions[items], len(vote.sample), size, rng
        ):
            yield tuple(sorted(items[chosen].tolist()))

    def settled(
        self, committee: Arrays, answers: Sequence[Answer], rng: np.random.Generator
    ) -> float:
        """The adjusted Rand index that the consensus can expect with a member."""
        vote = self._vote(committee)
        return vote.consensus.agreement(vote.sample_labels)

    def dump(self) -> tuple[dict[str, Any], Arrays]:
        settings, arrays = self.features.dump()
        own = {"n_clusters": self.n_clusters, "beta": self.beta}
        derived: Arrays = {"places": self._places, "anchors": self._anchors}
        return settings | own, arrays | self._space.dump() | derived

    @classmethod
    def restore(cls, settings: dict[str, Any], arrays: Arrays) -> Self:
        structure = cls.__new__(cls)
        structure._configure(settings["n_clusters"], settings["beta"])
        structure.features = Features.restore(settings, arrays)
        structure.n_items = len(structure.features)
        structure._space, structure._places = Space.restore(arrays), arrays["places"]
        structure._anchors = arrays["anchors"]
        return structure
