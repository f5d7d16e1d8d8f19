"""From a file as people have it to what they hand over, with nothing but a browser."""

import runpy
import shutil

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from playwright.sync_api import expect

import latentree as lt
from tests.web.firefox import ENTER, eventually
from tests.web.workbench.driving import TABLET, serious_faults, settle

pytestmark = pytest.mark.browser


def spss(survey, folder):
    frame = (survey == "yes").astype(float)
    frame.loc[:19, "a"] = 9
    pyreadstat.write_sav(
        frame,
        path := folder / "poll.sav",
        column_labels={name: f"Do you like {name}?" for name in survey},
        variable_value_labels={name: {0: "no", 1: "yes", 9: "Refused"} for name in survey},
        missing_ranges={"a": [9]},
    )
    return path, "Do you like a?", 6


def surveymonkey(survey, folder):
    head = (
        "Respondent ID,Collector ID,Email Address,Which do you own?,,,Do you,,\n"
        ",,,Car,Bike,Boat,cook,bake,brew\n"
    )
    ticks = {
        own: np.where(survey[n] == "yes", own, "")
        for n, own in zip("abc", ["Car", "Bike", "Boat"], strict=True)
    }
    people = {
        "id": 10**10 + survey.index,
        "collector": 7,
        "mail": [f"p{n}@example.org" for n in survey.index],
    }
    body = pd.DataFrame(people | ticks).join(survey[["d", "e", "f"]])
    (path := folder / "garden.csv").write_text(head + body.to_csv(header=False, index=False))
    return path, "Which do you own?", 6


def numbers(survey, folder):
    rng, is_yes = np.random.default_rng(0), survey == "yes"
    size, zeal = is_yes[["a", "b", "c"]].sum(axis=1) > 1, is_yes[["d", "e", "f"]].sum(axis=1) > 1
    frame = survey[["a", "d", "e"]].assign(
        height=rng.normal(160 + 25 * size, 6).round(1),
        girth=rng.normal(70 + 20 * size, 5).round(1),
        visits=rng.poisson(1 + 9 * zeal),
    )
    frame.to_excel(path := folder / "clinic.xlsx", index=False)
    return path, "girth", 6


@pytest.mark.parametrize("write", [spss, surveymonkey, numbers])
def test_from_a_file_to_its_report_rows_and_script(write, tab, survey, tmp_path, quietly):
    (path, heading, width), page = write(survey, tmp_path), tab()
    content = path.read_bytes()

    def press(name):
        page.get_by_role("button", name=name, exact=True).click()
        settle(page)

    def download(name):
        with page.expect_download() as saved:
            press(name)
        return shutil.copy(saved.value.path(), tmp_path / saved.value.suggested_filename)

    with page.expect_file_chooser() as chooser:
        press("Choose a file…")
    chooser.value.set_files(path)
    expect(page.locator("main")).to_contain_text(heading)
    press("Find the tree")
    expect(page.locator(".explore-panel")).to_contain_text("The rows divide in 2 ways")
    page.locator('.tree-view [data-name="Y1"]').press("Enter")
    page.get_by_label("Name of the latent").fill("Means")
    page.keyboard.press("Enter")
    expect(page.locator('.tree-view [data-name="Means"]')).to_be_visible()
    press("Change")
    press("Add a state")
    expect(page.locator(".tree-outcome")).to_contain_text("worse")

    press("Fit")
    page.get_by_role("radio", name="Latent classes").check()
    page.get_by_label("Most classes").fill("3")
    press("Fit the classes")
    press("Choose 2")
    expect(page.locator('[data-id="models"] table')).to_have_count(1)  # so all three compare
    expect(page.locator('[data-id="models"] tbody tr')).to_have_count(3)
    if write is spss:
        assert serious_faults(page) == []
        page.set_viewport_size(TABLET)
        assert page.locator("html").evaluate("root => root.scrollWidth") <= TABLET["width"]
    press("Explore Tree, edited")
    page.reload()

    press("Hand over")
    assert "Means" in download("Web page").read_text("utf-8")
    rows = lt.read_table(download("Assigned rows"))
    assert (len(rows), rows["Means"].nunique() > 1) == (400, True)
    model, script = lt.load(download("Model file")), download("Script")
    again = runpy.run_path(str(script))["model"]
    assert (again.bic_, again.parents_, len(again.columns_)) == (model.bic_, model.parents_, width)
    assert path.read_bytes() == content


def test_the_main_path_in_firefox(firefox, workbench, survey, tmp_path):
    def shows(text):
        page = "document.querySelector('main[aria-busy=false]')?.textContent ?? ''"
        eventually(lambda: text in firefox.evaluate(page))

    survey.to_csv(table := tmp_path / "poll.csv", index=False)
    firefox.send("SetWindowRect", width=1280, height=900)
    firefox.send("Navigate", url=workbench.address)
    shows("Voters")
    firefox.choose("input[type=file]", table)
    shows("Find the tree")
    firefox.click("main button.primary")
    shows("The rows divide in 2 ways")
    node = "document.querySelector('.tree-view').shadowRoot.querySelector('[data-name=Y1]')"
    firefox.evaluate(f"{node}.focus()")
    firefox.type(ENTER)
    firefox.click('[data-id="tab-change"]')
    firefox.click('[data-id="Add a state"]')
    shows("worse")
    firefox.click('nav [data-id="handover"]')
    shows("Assigned rows")
    firefox.click('button[data-id="rows"]')
    saved = eventually(lambda: [p for p in tmp_path.glob("*rows.csv") if p.stat().st_size])[0]
    assert {"Y1", "Y2"} < set(pd.read_csv(saved))
