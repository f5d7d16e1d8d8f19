"""The model that is being explored, and its study, which is shared by all the page's requests."""

import threading
from collections.abc import Iterable
from functools import cached_property, lru_cache
from typing import Any
from xml.etree import ElementTree

import numpy as np

from latentree.analysis.descriptions import describe_latent, describe_states
from latentree.analysis.posteriors import chunks, informed, posterior
from latentree.analysis.queries.query import find_node
from latentree.analysis.study import Study
from latentree.arrays import Floats
from latentree.errors import InputError
from latentree.model.model import Model
from latentree.model.queries.mixture import Mixture
from latentree.report import look
from latentree.report.drawing import svg
from latentree.report.picture import Picture
from latentree.runtime.threads import one_thread
from latentree.workflows import inputs
from latentree.workflows.workbench.drafts import OfVersion
from latentree.workflows.workbench.project import Project
from latentree.workflows.workbench.steps import Name, Rename

Reply = dict[str, Any]


class OfLatent(OfVersion):
    latent: Name


class SharedStudy(Study):
    """Standard errors are cached as they are found, so hold `lock` for whatever has them."""

    @cached_property
    def lock(self) -> threading.Lock:
        return threading.Lock()

    @property
    def places(self) -> Any:
        """The index of each row in the table."""
        return self._sample.frame.index

    def posteriors(self, latent: int) -> Floats:
        """[row, state], with NaN where none of a row's answers bears on the latent."""
        tree = self.model.tree
        found = np.vstack([posterior(own, latent) for _, own in chunks(tree, self.rows)])
        found[~informed(tree, self.rows)[latent]] = np.nan
        return found[self._sample.pattern_of]

    def prepare_three_step(self, latent: int) -> bool:
        """Gives whether the latent's own columns tell its states apart."""
        with self.lock, one_thread():
            self._errors.of(latent)
            self._auxiliary.three_step(latent)
            return not self._auxiliary.first_step(latent).borrows


class Subject:
    """One version. Naming changes no figure, so the `study` is of the version before any names."""

    def __init__(self, project: Project, version: int) -> None:
        self.project, self.version, self.model = project, version, project.model(version)
        self.labels, own = self.model.labels, project.version(version)
        self.setup = own.setup
        self._unnamed = own.parent if isinstance(own.step, Rename) else None

    @property
    def study(self) -> SharedStudy:
        subject = self
        while subject._unnamed is not None:
            subject = subject_of(self.project, subject._unnamed)
        with _READING:
            return _study(subject)

    def studied_name(self, latent: int) -> str:
        return self.study.model.nodes[latent].name

    def reworded(self, latent: int, messages: Iterable[str]) -> list[str]:
        """The study's messages, with the name that the latent has now."""
        old, new = repr(self.studied_name(latent)), repr(self.model.nodes[latent].name)
        return list(dict.fromkeys(own.replace(old, new) for own in messages))

    def column_node(self, name: str) -> int:
        if (node := find_node(Mixture.of(self.model), name)) >= len(self.model.columns):
            raise InputError(f"{name!r} is a latent. Choose a column.")
        return node

    def column(self, name: str) -> Reply:
        return {"name": name, "label": self.labels[name], "question": self.labels.whole(name)}

    def latent(self, node: int) -> Reply:
        model = self.model
        each = model.nodes[node].states, describe_states(model, node), model.tree.marginal(node)
        return {
            "version": self.version,
            "place": node - len(model.columns),
            "name": model.nodes[node].name,
            "about": "" if model.is_classes else describe_latent(model, node),
            "states": [
                {"name": name, "about": about, "size": float(size), "colour": look.state_colour(n)}
                for n, (name, about, size) in enumerate(zip(*each, strict=True))
            ],
        }


def subject_of(project: Project, version: int) -> Subject:
    return _subject(project, version, project.version(version).file)


@lru_cache(32)
def _subject(project: Project, version: int, file: str) -> Subject:
    """The file tells a project from an earlier one in the same folder."""
    return Subject(project, version)


_READING = threading.Lock()  # the page asks for several things at once, and one reading serves all


@lru_cache(2)
def _study(subject: Subject) -> SharedStudy:
    project, model = subject.project, subject.model
    frame, source = project.frame(subject.setup), project.source(subject.setup)
    return SharedStudy(model, frame, inputs.weights_for(frame, source, model, lambda _: None))


def fitted_names(model: Model) -> set[str]:
    """Of its columns, and of the table's that they were made from."""
    book = model.codebook
    return {name for own in model.columns for name in (own.name, *book[own.name].sources)}


def drawn(picture: Picture) -> list[Any]:
    """Its SVG as nested lists of a tag, attributes and children, since the page parses none."""

    def nested(element: ElementTree.Element) -> list[Any]:
        children: list[Any] = list(map(nested, element)) or [element.text or ""]
        return [element.tag.rpartition("}")[2], element.attrib, *children]

    return nested(ElementTree.fromstring(svg(picture)))
