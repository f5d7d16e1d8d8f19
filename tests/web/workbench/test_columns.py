"""From a dropped file to a tree, by way of its questions and its columns."""

import numpy as np
import pandas as pd
from playwright.sync_api import expect

from tests.web.workbench.driving import TABLET, serious_faults, settle

DROP = """([name, bytes, size]) => {
  const dataTransfer = new DataTransfer();
  dataTransfer.items.add(new File([new Uint8Array(bytes)], name));
  if (size) Object.defineProperty(dataTransfer.files[0], "size", { value: size });
  const event = new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true });
  return document.body.dispatchEvent(event);
}"""
MARKUP = "<img src=x>"


def test_a_dropped_file_is_asked_about_changed_and_fitted(tab):
    random = np.random.default_rng(0)
    places = random.integers(2, size=(90, 1)) + random.integers(2, size=(90, 3))
    frame = pd.DataFrame(np.array(["nie", "öfter", "täglich"])[places], columns=["a", "b", MARKUP])
    frame["region"] = ["EU", "NA", "APAC"] * 30
    content = list(frame.to_csv(index=False).encode("cp1252"))
    page = tab()

    def press(name):
        page.get_by_role("button", name=name).click()
        settle(page)

    expect(page.get_by_role("button", name="Voters")).to_be_visible()
    assert serious_faults(page) == []
    page.evaluate(DROP, ["huge.csv", [0], 10**10])
    expect(page.locator("#trouble")).to_contain_text("huge.csv is past the limit")
    page.evaluate(DROP, ["garden.csv", content, 0])
    press("Western European (Windows)")
    press("No, it is an answer")

    page.get_by_label("Choose a", exact=True).check()
    page.get_by_label(f"Choose {MARKUP}").click(modifiers=["Shift"])
    expect(page.get_by_role("heading", name="3 columns")).to_be_visible()
    for answer in "öfter", "täglich":
        page.get_by_role("checkbox", name=answer).check()
    page.get_by_label("Name of the merged answer").fill("ja")
    page.keyboard.press("Enter")
    expect(page.get_by_text("You set its recoding.")).to_have_count(3)
    page.set_viewport_size(TABLET)
    assert serious_faults(page) == []
    press("Close")

    scale = page.get_by_label("Scale of region")
    scale.select_option(label="Count")
    expect(page.locator("#trouble")).to_contain_text("holds text")
    expect(scale.locator(":checked")).to_have_text("Automatic")
    press("Undo")
    assert page.evaluate(DROP, ["other.csv", content, 0]) is False  # so the browser stays
    page.reload()
    expect(page.get_by_text("You set its")).to_have_count(1)
    page.get_by_role("button", name="Find the tree").click()
    page.wait_for_url("**step=explore**", timeout=300_000)
