"""Explore a model in a browser."""

from playwright.sync_api import expect

from tests.web.workbench.driving import serious_faults, settle

MARKUP = "<b>keen</b>"


def test_name_cross_and_set_answers(workbench, tab, survey):
    project = workbench.upload(survey)
    project.fit()
    page = tab(project=project.key, step="explore")
    panel = page.locator(".explore-panel")
    expect(panel).to_contain_text("The rows divide in 2 ways")
    page.locator('.tree-view [data-name="Y2"]').click()

    name = page.get_by_label("Name of the latent")
    name.fill("a")
    name.press("Enter")
    expect(panel.get_by_role("alert")).to_contain_text("would stand for two things")
    expect(name).to_have_value("a")
    for label, text in (("the latent", "Zeal"), ("state 1", "cool"), ("state 2", MARKUP)):
        page.get_by_label(f"Name of {label}").fill(text)
        page.keyboard.press("Tab")
    expect(panel.get_by_role("columnheader", name=MARKUP)).to_be_visible()
    page.get_by_role("button", name="Undo").click()
    expect(page.get_by_label("Name of state 2")).to_have_value("2")
    page.reload()
    expect(name).to_have_value("Zeal")
    expect(page.get_by_label("Name of state 1")).to_have_value("cool")
    settle(page)
    assert serious_faults(page) == []

    panel.get_by_role("button", name="Rows", exact=True).click()
    expect(panel).to_contain_text("Rows 1 to 15 of 400")
    panel.get_by_role("button", name="Cross").click()
    page.locator('.tree-view [data-name="a"]').click()
    expect(panel.locator(".verdict")).to_contain_text("runs from")
    panel.get_by_role("button", name="What if").click()
    panel.get_by_role("group", name="a", exact=True).get_by_role("button", name="yes").click()
    expect(panel.locator(".told li").first).to_contain_text("→")
    expect(page.locator(".tree-view")).to_contain_text("= yes")
