"""The one of a latent tree's many divisions of the rows that a person has in mind."""

from collections.abc import Iterator, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from latentree.arrays import Bytes, Ints
from latentree.errors import InputError
from latentree.model.model import Model
from latentree.runtime.threads import one_thread
from latentree.steering.posterior import check_beta
from latentree.steering.protocol import Answer, Arrays, Atom, Items, Structure
from latentree.steering.structures.segmentation.committee import Evidence, Members
from latentree.steering.structures.segmentation.questions import (
    PANEL,
    Panel,
    agreement,
    likeliest,
    shares_of,
)
from latentree.steering.structures.segmentation.result import Segments
from latentree.steering.structures.segmentation.rows import coded
from latentree.steering.structures.segmentation.sites import Sites
from latentree.steering.structures.stored_model import dump_model, model_of, restore_model

VOTERS = 200
COMPARED = 400  # rows on which members are compared
EXCUSED = (0.1, 0.35)  # shares of the answers against the result: just slips, and no fit at all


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
        fitted, beta = model_of(model), check_beta(beta)
        self._configure(fitted, coded(fitted, frame), beta)

    def _configure(self, model: Model, codes: Bytes, beta: float | None) -> None:
        self.fitted_model, self.n_items, self.beta = model, codes.shape[1], beta
        if not self.n_items:
            raise InputError("The table has no rows. An interview needs items to ask about.")
        with one_thread():
            self.sites = Sites(model.tree, codes)

    def _evidence(self, answers: Sequence[Answer]) -> Evidence:
        return Evidence(self.sites, answers, self.beta)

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
        members = Members(**committee)
        drawn = rng.choice(len(members.sites), VOTERS, p=members.weights)
        distinct, which = np.unique(drawn, return_inverse=True)
        labels = self._labels(members.take(distinct), items)[which]
        together: NDArray[np.bool_] = labels[:, where[::2]] == labels[:, where[1::2]]
        return together

    def _labels(self, members: Members, items: Ints) -> Ints:
        """[member, item], by the model alone."""
        return likeliest(shares_of(self._evidence([]), members, items))

    def result(self, committee: Arrays, answers: Sequence[Answer]) -> Segments:
        return Segments(self.fitted_model, self._evidence(answers), Members(**committee))

    def propose(
        self, committee: Arrays, answers: Sequence[Answer], size: int, rng: np.random.Generator
    ) -> Iterator[Items]:
        panel = Panel(self._evidence(answers), Members(**committee), rng)
        return (tuple(sorted(items)) for items in panel.questions(size, rng))

    def settled(
        self, committee: Arrays, answers: Sequence[Answer], rng: np.random.Generator
    ) -> float:
        """The adjusted Rand index that the likeliest member can expect with another.

        Members may agree only because none is any good, so it falls where many answers disagree.
        """
        members, told = Members(**committee), self._evidence(answers).told
        few, weights = members.thinned(PANEL, rng)
        labels = self._labels(few, rng.permutation(self.sites.sample)[:COMPARED])
        against = told.broken(self._labels(few.take(np.arange(1)), told.items)[0]).sum()
        credit = np.interp(against / (len(told.pairs) + 5), EXCUSED, (1, 0))
        return float(credit * weights @ agreement(labels, rng))

    def dump(self) -> tuple[dict[str, Any], Arrays]:
        return {"model": dump_model(self.fitted_model), "beta": self.beta}, {
            "codes": self.sites.codes
        }

    @classmethod
    def restore(cls, settings: dict[str, Any], arrays: Arrays) -> Self:
        model, codes = restore_model(settings["model"]), arrays["codes"]
        states = np.array([[len(column.states)] for column in model.columns])
        shaped = codes.dtype == np.uint8 and codes.ndim == 2 and len(codes) == len(states)
        if not shaped or np.any(codes > states):  # the kernels do not check bounds
            raise InputError("The interview's rows do not match its model. Restore it from a copy.")
        structure = cls.__new__(cls)
        structure._configure(model, codes, check_beta(settings["beta"]))
        return structure
