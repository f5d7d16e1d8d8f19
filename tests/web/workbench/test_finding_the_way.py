"""What a person needs to see next is in view."""

import numpy as np
import pandas as pd
from playwright.sync_api import expect

from tests.web.workbench.driving import serious_faults, settle


def test_a_wrong_file_can_be_removed(workbench, tab):
    workbench.upload(b"no table", "letter.docx")
    page = tab()
    remove = page.get_by_role("button", name="Remove letter")
    expect(remove).to_be_visible()
    assert serious_faults(page) == []
    remove.click()
    expect(page.locator("main")).not_to_contain_text("letter.docx")
    assert list(workbench.home.glob("letter*")) == []


def test_weights_and_a_running_fit_are_not_overlooked(workbench, tab, survey):
    rng = np.random.default_rng(0)
    design = {"id": range(400), "psu": np.arange(400) % 20, "weight": rng.uniform(0.5, 2, 400)}
    project = workbench.upload(pd.concat([survey, pd.DataFrame(design)], axis=1))
    page = tab(project=project.key, step="columns")
    expect(page.locator(".notices li").nth(1)).to_contain_text("not applied")

    page.get_by_role("button", name="Fit", exact=True).click()
    page.get_by_role("radio", name="Latent classes").check()
    for fold in "Predictors and groups", "Weights and design", "More":
        page.get_by_text(fold, exact=True).click()
    page.get_by_role("combobox", name="Weights", exact=True).select_option(label="weight")
    page.get_by_label("Random starts").fill("3000")
    page.get_by_role("button", name="Fit the classes").click()
    expect(stop := page.get_by_role("button", name="Stop, and keep")).to_be_in_viewport()
    expect(page.locator(".searching")).to_contain_text("classes", timeout=300_000)  # or compiling
    stop.click()
    expect(page.get_by_text("Weighted by weight")).to_be_in_viewport(timeout=60_000)
    expect(page.locator(".fitting .notices")).not_to_contain_text("checkpoint")

    page.get_by_role("button", name="Columns", exact=True).click()
    page.get_by_role("combobox", name="Use of a", exact=True).select_option(label="Left out")
    settle(page)
    page.get_by_role("button", name="Explore", exact=True).click()
    expect(page.locator(".explore-panel")).to_contain_text("columns have been changed since")


def test_a_project_opened_again_has_the_choices_of_its_last_fit(workbench, tab, survey):
    project = workbench.upload(survey)
    project.fit("classes", least=2, most=2, starts=2, predictors=["f"])
    page = tab(project=project.key, tab="cross", latent="class")
    page.get_by_role("button", name="Fit", exact=True).press("Enter")
    expect(page.get_by_role("heading", name="Fit a model")).to_be_focused()
    expect(page.get_by_label("Most classes")).to_have_value("2")
    page.get_by_text("Predictors and groups (1)").click()
    page.get_by_role("button", name="Remove f", exact=True).click()
    page.reload()
    expect(page.locator(".fitting")).to_contain_text("400 rows and 6 columns")
    page.get_by_role("button", name="Fit the classes").click()
    expect(page.get_by_role("heading", name="Class model 2: how many?")).to_be_visible(
        timeout=60_000
    )
    page.get_by_role("button", name="Explore the 2 classes").click()
    expect(page.get_by_role("heading", name="What was found")).to_be_visible()
