"""The methods by which a fitted estimator is changed."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from latentree.analysis.sample import weights_for
from latentree.errors import notify
from latentree.estimators.editing.refitting import Outcome, Refitter
from latentree.estimators.editing.requests import Request
from latentree.estimators.fitted import ModelHolder, frame_for, model_of
from latentree.model.storage import as_stored
from latentree.search.run import Run

if TYPE_CHECKING:
    from latentree.estimators.classes import LatentClasses
    from latentree.estimators.tree import LatentTree

OF_THE_MODEL = "n_classes", "shape", "direct"  # settings that a change may have outdated


class Editing(ModelHolder):
    """The part of an estimator that makes others from it."""

    n_jobs: int | None
    time_limit: float | None
    progress: Any
    scheduler: Any

    def edit(
        self,
        X: Any,
        *,
        move: str | None = None,
        to: str | None = None,
        add_state: str | None = None,
        remove_state: str | None = None,
        merge: Sequence[str] | None = None,
        add_latent: Sequence[str] | None = None,
        remove_latent: str | None = None,
        sample_weight: Any = None,
    ) -> "LatentTree | LatentClasses":
        """A new estimator with one change, refitted from this one. Compare their `bic_`.

        Latents and states that survive keep their names. A notice says what else had to change.

        Parameters
        ----------
        X : data frame or array
            The rows that the model was fitted on.
        move, to : str
            A column with its pouch, or a latent with its branch, and the latent that takes it.
        add_state, remove_state : str
            The latent that gets a state more, or a state fewer.
        merge : two names of states, or None
            With `remove_state`, those that become one. By default, whichever fit best.
        add_latent : list of names
            Neighbours of one latent, which get a new one between. BIC chooses its states.
        remove_latent : str
            Its neighbours go to the latent beside it that is named by `to`, or else the closest.
        sample_weight : array or None
            By default, those in the model's column of weights.
        """
        request = Request(move, to, add_state, remove_state, merge, add_latent, remove_latent)
        return self._successor(self._refitter(X, sample_weight).edit(request, self._run()))

    def search(self, X: Any, sample_weight: Any = None) -> "LatentTree | LatentClasses":
        """A new estimator with the best tree that EAST finds from this model, or else with this.

        Ctrl-C or the time limit keeps the best so far. The arguments are those of `edit`.
        """
        return self._successor(self._refitter(X, sample_weight).search(self._run()))

    def _refitter(self, X: Any, given: Any) -> Refitter:
        model, frame = as_stored(model_of(self)), frame_for(self, X)
        return Refitter(model, frame, weights_for(model, frame, given))

    def _run(self) -> Run:
        """The seed is the fit's, so a model gives the same result once saved and loaded."""
        record, settings = model_of(self).record, (self.n_jobs, self.time_limit, self.progress)
        return Run.of(record.seed if record else 0, *settings, scheduler=self.scheduler)

    def _successor(self, outcome: Outcome) -> "LatentTree | LatentClasses":
        from latentree.estimators.loading import estimator_of

        for note in outcome.notes:
            notify(note, code="also_changed")
        new = estimator_of(outcome.model)
        for key in new.get_params(deep=False).keys() & vars(self).keys() - {*OF_THE_MODEL}:
            setattr(new, key, getattr(self, key))
        return new
