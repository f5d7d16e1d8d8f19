"""Put labels and descriptions in place of names, in what a chart is drawn from."""

from collections.abc import Iterable
from functools import partial
from typing import Any, Protocol, TypeVar

import pandas as pd

from latentree.analysis.descriptions import describe_latent, describe_states, described
from latentree.data.labels import Labels
from latentree.model.model import Model
from latentree.report.charts.leaves import Bars, Densities, Means, Scatter
from latentree.report.charts.predictors import Curves
from latentree.report.look import MAX_LABEL_WIDTH, elide_apart, width_of

Chart = TypeVar("Chart", Means, Scatter, Curves)
STATE_WIDTH = MAX_LABEL_WIDTH - 3  # a key may add the state's size
_OF_COLUMNS = "column", "first", "second", "outcome"


class Labelled(Protocol):
    """A study, or anything else that has a model and its columns' labels."""

    @property
    def model(self) -> Model: ...

    @property
    def labels(self) -> Labels: ...


def latent_title(study: Labelled, name: str) -> str:
    """Latent classes are the only latent there is, and need no description."""
    model = study.model
    if model.is_classes or name not in dict(model.latents):
        return name
    return described(name, describe_latent(model, model.latent_node(name), 36))


def state_titles(study: Labelled, latent: str) -> dict[str, str]:
    model = study.model
    if (states := dict(model.latents).get(latent)) is None:
        return {}
    texts = describe_states(
        model, model.latent_node(latent), STATE_WIDTH - 2, partial(width_of, size=1)
    )
    titles = elide_apart(map(described, states, texts), 1, STATE_WIDTH, tail=0)
    return dict(zip(states, titles if any(texts) else _apart(states), strict=True))


def _apart(texts: Iterable[Any]) -> list[str]:
    return elide_apart(map(str, texts), 1, MAX_LABEL_WIDTH)


def worded_frame(study: Labelled, frame: pd.DataFrame) -> pd.DataFrame:
    """One latent's table. States keep their bare names where they are shown in pairs."""
    labels, new = study.labels, dict[str, Any]()
    if not isinstance(frame, pd.DataFrame) or frame.empty:
        return frame
    for key in frame.columns.intersection(list(_OF_COLUMNS)):
        new[key] = _apart(labels[name] for name in frame[key])
    if {"term", "covariate"} <= set(frame.columns):
        new["term"] = _apart(map(labels.term, frame["term"], frame["covariate"]))
    for key in frame.columns.intersection(["answer", "group"]):
        new[key] = _apart(frame[key].astype(object).fillna(""))
    is_paired = "reference" in frame and ("holm_p" in frame or frame["reference"].nunique() > 1)
    states = {"latent": "assigned" if "assigned" in frame else "state"}
    for owner, key in (states | {"neighbour": "neighbour_state"}).items():
        if owner in frame and key in frame and frame[owner].nunique() == 1:
            name = frame[owner].iloc[0]
            titles = {} if is_paired else state_titles(study, name)
            new[owner], new[key] = latent_title(study, name), [titles.get(s, s) for s in frame[key]]
    return frame.assign(**new)


def worded_chart(study: Labelled, chart: Chart, latent: str) -> Chart:
    chart = chart._replace(states=list(state_titles(study, latent).values()))
    if isinstance(chart, Curves):
        return chart._replace(
            predictor=study.labels[chart.predictor], answers=_apart(chart.answers)
        )
    return chart._replace(columns=_apart(study.labels[name] for name in chart.columns))


def worded_distribution(study: Labelled, chart: Bars | Densities, latent: str) -> Bars | Densities:
    states = list(state_titles(study, latent).values())
    if isinstance(chart, Densities):
        return chart._replace(states=states)
    answers = _apart(chart.shares.columns)
    return chart._replace(shares=chart.shares._replace(rows=states, columns=answers))
