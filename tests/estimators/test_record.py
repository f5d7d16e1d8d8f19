"""What a fitted estimator shows of itself."""

import html
import re
from pathlib import Path

import numpy as np

import latentree as lt
from latentree.estimators import model_of


def shown(path, label):
    """What a report gives beside a label of its settings."""
    return html.unescape(
        re.search(f"<dt>{label}</dt><dd><code>(.*?)</code>", Path(path).read_text("utf-8"))[1]
    )


def test_the_call_in_a_report_repeats_the_fit(survey, tmp_path, quietly):
    settings = {"missing": {"a": np.array([9])}, "recode": {"no": "nay"}, "effort": "quick"}
    weights, rng = np.resize([1, 2], 400), np.random.default_rng(0)
    model = lt.LatentTree(**settings, random_state=rng, checkpoint=tmp_path / "c", n_jobs=1)
    lt.Analysis(model.fit(survey, sample_weight=weights), survey, weights).write_report(
        tmp_path / "r.html"
    )
    typed = shown(tmp_path / "r.html", "Fitted with")
    assert "missing={'a': [9]}, recode={'no': 'nay'})" in typed and tmp_path.name not in typed
    again = eval(typed, {"LatentTree": lt.LatentTree, "X": survey, "weights": weights})
    assert model_of(again).record == model_of(model).record


def test_a_notebook_shows_the_tree_once_it_is_fitted(tree_model):
    assert ">Y2" in tree_model._repr_mimebundle_()["image/svg+xml"]
    assert "image/svg+xml" not in lt.LatentTree()._repr_mimebundle_()


def test_an_estimator_s_own_settings_come_first_in_its_call(survey):
    model = lt.LatentClasses(3, bins=4, n_starts=20, n_jobs=1).fit(survey)
    assert model_of(model).record.settings == (
        "LatentClasses(n_classes=3, n_starts=20, bins=4).fit(X)",
    )
