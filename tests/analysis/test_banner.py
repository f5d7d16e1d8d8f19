"""The banner table, against the tables that it restates and against plain arithmetic."""

import numpy as np
import pandas as pd
import pytest

import latentree as lt

pytestmark = pytest.mark.usefixtures("quietly")


def test_figures_are_the_models_or_the_three_step_methods(survey):
    rng = np.random.default_rng(0)
    frame = survey.assign(
        spend=rng.gamma(2, 5 + 9 * (survey["a"] == "yes")), change=rng.normal(size=400)
    )
    frame.loc[:49, ["b", "spend"]] = None
    weights = rng.lognormal(0, 0.5, 400)
    model = lt.LatentClasses(2, n_starts=2, weight_kind="sampling")
    analysis = lt.Analysis(model.fit(frame[list("abc")], sample_weight=weights), frame, weights)
    table = analysis.banner(["spend", "b", "change", "d"])
    own = dict(iter(table.groupby("column", sort=False)))
    assert [rows["method"].iloc[0] for rows in own.values()] == [
        "three-step",
        "model",
        *["three-step"] * 2,
    ]
    profiles = analysis.profiles().query("column == 'b'")
    assert np.allclose(own["b"][["estimate", "se", "low"]], profiles[["probability", "se", "low"]])
    assert own["b"]["p"].isna().all()
    for name in ("spend", "d"):
        figures = ["estimate", "se", "low", "high", "p"]
        assert np.allclose(own[name][figures], analysis.outcomes(name)[figures])
    spend = own["spend"]
    assert np.allclose(spend["total"], np.average(frame["spend"][50:], weights=weights[50:]))
    assert np.allclose(spend["index"], 100 * spend["estimate"] / spend["total"])
    assert spend["base"].sum() == pytest.approx(350) == own["b"]["base"].sum() / 2
    assert spend["weighted_base"].sum() == pytest.approx(400 * weights[50:].sum() / weights.sum())
    assert list(spend.sort_values("estimate")["letters"]) == [
        "",
        spend.loc[spend["estimate"].idxmin(), "letter"],
    ]
    assert own["change"]["index"].isna().all()
    assert set(analysis.banner()["column"]) == set("abc")


def test_another_latents_column_is_an_outcome(survey, tree_model):
    analysis = lt.Analysis(tree_model, survey.assign(copy=survey["f"]))
    latent = analysis.profiles().query("column == 'a'")["latent"].iloc[0]
    table = analysis.banner(["f", "copy"], latent).set_index("column")
    pd.testing.assert_frame_equal(*(table.loc[own].reset_index(drop=True) for own in ("f", "copy")))
    for columns in ([], "absent"):
        with pytest.raises(lt.InputError):
            analysis.banner(columns)


def test_noise_in_the_model_gets_few_letters():
    """Its classes are weak, so noise takes part in assigning the rows."""
    lettered = []
    for seed in range(12):
        rng = np.random.default_rng(seed)
        chances = np.where(rng.random((500, 1)) < 0.5, 0.25, 0.75) * np.ones(8)
        chances[:, 4:] = 0.5
        frame = pd.DataFrame(np.where(rng.random((500, 8)) < chances, "yes", "no")).add_prefix("x")
        table = lt.Analysis(lt.LatentClasses(2, n_starts=2).fit(frame), frame).banner()
        lettered.append(table["letters"].ne("").groupby(table["column"]).any())
    assert np.all(np.array(lettered)[:, :4]) and np.sum(np.array(lettered)[:, 4:]) <= 6
