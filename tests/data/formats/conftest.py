import numpy as np
import pytest


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def answers(survey):
    """The simulated survey with an identifier, gaps, a rating and a measurement."""
    rng = np.random.default_rng(1)
    yes = (survey == "yes").to_numpy()
    frame = survey.mask(rng.random(survey.shape) < 0.03)
    frame.insert(0, "id", np.arange(400) + 1)
    frame["rating"] = np.where(rng.random(400) < 0.05, np.nan, 8 + yes[:, :3].sum(axis=1))
    frame["size"] = (yes[:, 3:].sum(axis=1) + rng.normal(size=400)).round(2)
    return frame[:150]
