"""Fit statistics, against published values."""

import numpy as np
import pandas as pd
import pytest

import latentree as lt


@pytest.mark.parametrize(
    ("name", "published"),
    [
        # poLCA's output: classes, log-likelihood, parameters, AIC, BIC, G^2, X^2, residual df
        (
            "carcinoma",
            [
                (2, -317.2568, 15, 664.514, 706.074, 62.365, 92.648, 103),
                (3, -293.7050, 23, 633.410, 697.136, 15.262, 20.503, 95),
                (4, -289.2858, 31, 640.572, 726.463, 6.423, 10.086, 87),
            ],
        ),
        # poLCA's log-likelihoods, with McCutcheon's (1987) table 3.2
        (
            "gss82",
            [
                (1, -2872.230, 6, 5756.459, 5787.010, 257.26, 368.67, 29),
                (2, -2783.268, 13, 5592.536, 5658.729, 79.34, 93.25, 22),
                (3, -2754.545, 20, 5549.091, 5650.926, 21.89, 23.53, 15),
            ],
        ),
    ],
)
def test_the_fit_table_matches_published_values(shared, name, published):
    frame = lt.read_table(shared / f"data/surveys/{name}.csv")
    table = lt.compare_classes(frame, [row[0] for row in published])
    names = "classes log_likelihood parameters aic bic g_squared chi_squared residual_df"
    np.testing.assert_allclose(table[names.split()], published, atol=0.006, rtol=0)
    np.testing.assert_allclose(table["caic"], table["bic"] + table["parameters"])
    if name == "gss82":
        assert table["adjusted_bic"][0] == pytest.approx(5767.951, abs=0.002)  # as Mplus gives
        assert table["smallest_class"][2] == pytest.approx(0.172, abs=0.001)


def test_entropy_and_assignment_follow_from_the_posteriors(survey):
    model = lt.LatentClasses(3).fit(survey)
    analysis, chances = lt.Analysis(model, survey), model.predict_proba(survey)
    entropy = 1 + (chances * np.log(chances + 1e-300)).sum() / (len(survey) * np.log(3))
    assert analysis.fit()["entropy"][0] == pytest.approx(entropy)
    means = pd.DataFrame(chances).groupby(model.predict(survey)).mean()
    np.testing.assert_allclose(analysis.assignment()["probability"], means.to_numpy().ravel())
    assert analysis.assignment()["share"][0] == pytest.approx(np.mean(model.predict(survey) == 0))
