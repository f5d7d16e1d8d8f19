"""The one of a latent tree's many divisions of the rows that a person has in mind."""

from collections.abc import Iterator, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from latentree.arrays import Bytes
from latentree.errors import InputError
from latentree.interview.posterior import checked_beta
from latentree.interview.protocol import Answer, Arrays, Atom, Items, Structure
from latentree.structures.cluster_consensus import _adjusted_rand
from latentree.structures.segment_committee import Evidence, Members
from latentree.structures.segment_questions import PANEL, Panel, shares_of
from latentree.structures.segment_result import Segments
from latentree.structures.segment_rows import coded
from latentree.structures.segment_sites import Sites
from latentree.structures.stored_model import dump_model, model_of, restore_model
from latentree.tree.model import Model
from latentree.workers import one_thread

PROBES = 400  # rows on which members are compared


class Segmentation(Structure):
    """Segments of rows, from a model's latents. The atom (i, j) asks whether two rows share one.

    Parameters
    ----------
    model : LatentTree or LatentClasses
        Fitted or loaded.
    frame : data frame
        A row for each item, with the model's columns. Other columns are passed over.
    beta : float or None
        What a member loses in log weight for each answer that it goes against. By default it is
        inferred, which suits a person who is sometimes wrong.
    """

    def __init__(self, model: Any, frame: Any, *, beta: float | None = None) -> None:
        fitted, beta = model_of(model), checked_beta(beta)
        self._configure(fitted, coded(fitted, frame), beta)

    def _configure(self, model: Model, codes: Bytes, beta: float | None) -> None:
        self._model, self.n_items, self.beta = model, codes.shape[1], beta
        if not self.n_items:
            raise InputError("The table has no rows. An interview needs items to ask about.")
        with one_thread():
            self._sites = Sites(model.tree, codes)

    def _evidence(self, answers: Sequence[Answer]) -> Evidence:
        return Evidence(self._sites, answers, self.beta)

    def update(
        self,
        committee: Arrays | None,
        answers: Sequence[Answer],
        new: int,
        rng: np.random.Generator,
    ) -> Arrays:
        known = None if committee is None else Members(**committee)
        return self._evidence(answers).searched(known, new, rng)._asdict()

    def votes(
        self, committee: Arrays, atoms: Sequence[Atom], rng: np.random.Generator
    ) -> NDArray[Any]:
        items, where = np.unique(np.array(atoms, np.int64).ravel(), return_inverse=True)
        labels = self._labels(Members(**committee), items, rng)
        together: NDArray[np.bool_] = labels[:, where[::2]] == labels[:, where[1::2]]
        return together

    def _labels(self, members: Members, items: Any, rng: np.random.Generator) -> NDArray[Any]:
        """[equally likely member, item]: its likeliest segment."""
        drawn = np.searchsorted(members.weights.cumsum(), (np.arange(PANEL) + rng.random()) / PANEL)
        distinct, which = np.unique(np.minimum(drawn, len(members.sites) - 1), return_inverse=True)
        shares = shares_of(self._evidence([]), members.take(distinct), items)
        labels: NDArray[Any] = np.array([own.argmax(axis=0) for own in shares])[which]
        return labels

    def result(self, committee: Arrays, answers: Sequence[Answer]) -> Segments:
        return Segments(self._model, self._evidence(answers), Members(**committee))

    def propose(
        self, committee: Arrays, answers: Sequence[Answer], size: int, rng: np.random.Generator
    ) -> Iterator[Items]:
        panel = Panel(self._evidence(answers), Members(**committee), rng)
        return (tuple(sorted(items)) for items in panel.questions(size, rng))

    def settled(
        self, committee: Arrays, answers: Sequence[Answer], rng: np.random.Generator
    ) -> float:
        """The adjusted Rand index that the likeliest member can expect with another."""
        members, items = Members(**committee), rng.permutation(self._sites.sample)[:PROBES]
        labels = self._labels(members, items, rng)
        ours = self._labels(members.take(np.zeros(1, np.int64)), items, rng)[0]
        first, second = rng.integers(len(items), size=(2, 10 * PROBES))
        first, second = first[first != second], second[first != second]
        theirs, joined = labels[:, first] == labels[:, second], ours[first] == ours[second]
        both = (theirs & joined).sum(axis=1)
        return float(_adjusted_rand(both, theirs.sum(axis=1), joined.sum(), len(first)).mean())

    def dump(self) -> tuple[dict[str, Any], Arrays]:
        return {"model": dump_model(self._model), "beta": self.beta}, {"codes": self._sites.codes}

    @classmethod
    def restore(cls, settings: dict[str, Any], arrays: Arrays) -> Self:
        model, codes = restore_model(settings["model"]), arrays["codes"]
        states = np.array([[len(column.states)] for column in model.columns])
        shaped = codes.dtype == np.uint8 and codes.ndim == 2 and len(codes) == len(states)
        if not shaped or np.any(codes > states):  # the kernels do not check bounds
            raise InputError("The interview's rows do not match its model. Restore it from a copy.")
        structure = cls.__new__(cls)
        structure._configure(model, codes, checked_beta(settings["beta"]))
        return structure
