from playwright.sync_api import expect

from tests.estimators.test_editing import draw
from tests.web.workbench.driving import serious_faults, settle


def test_the_tree_is_changed_by_mouse_and_by_keyboard(workbench, tab):
    project = workbench.upload(draw()[0].rename(columns={"b0": "<b>0"}))
    fitted = project.fit(effort="quick")
    page = tab(project=project.key, step="explore", tab="change")
    outcome = page.locator(".tree-outcome")

    def node(name):
        return page.locator(f'.tree-view [data-name="{name}"]')

    node("<b>0").drag_to(node("a1"))
    expect(outcome).to_contain_text("Moved '<b>0' to")
    expect(outcome).to_contain_text("worse")
    original, edited = project.state()["drafts"]
    assert (original["version"], edited["name"]) == (fitted["version"], "Tree, edited")

    page.get_by_role("searchbox", name="Find in the tree").fill("B>0")
    page.keyboard.press("Enter")
    expect(node("<b>0")).to_have_attribute("aria-pressed", "true")
    page.get_by_role("button", name="Move", exact=True).press("Enter")
    expect(outcome).to_contain_text("better")
    state = project.state()
    first, _, last = (own["figures"] for own in state["versions"])
    assert len(state["drafts"]) == 2
    assert first["basis"] == last["basis"] and abs(first["bic"] - last["bic"]) < 0.15

    page.get_by_role("button", name="Undo").click()
    expect(outcome).to_contain_text("worse")
    page.get_by_role("button", name="Search from here").click()
    expect(outcome).to_contain_text("Searched on", timeout=60_000)
    settle(page)
    width = node("a1").bounding_box()["width"]
    node("a1").press("+")
    assert node("a1").bounding_box()["width"] > 1.2 * width
    assert not serious_faults(page)
