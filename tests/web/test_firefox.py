"""The page's main path, in Firefox."""

import pandas as pd
import pytest

from tests.web.conftest import MARKUP
from tests.web.firefox import ENTER, ESCAPE, eventually

pytestmark = pytest.mark.browser


def test_answer_name_correct_and_download(firefox, serve, table, tmp_path):
    def settle(revision):
        shown = f"aside[data-revision='{revision}']"
        eventually(lambda: firefox.evaluate(f'!!document.querySelector("{shown}")'))

    def text(selector):
        return firefox.evaluate(f"document.querySelector('{selector}')?.textContent ?? ''")

    server = serve(table, "--task", "clustering", "--clusters", 3, "--show", "x,=note")
    firefox.send("SetWindowRect", width=1280, height=900)
    firefox.send("Navigate", url=server.address)
    settle(0)
    assert MARKUP in text(".card")
    items, groups = server.items(), server.state()["question"]["groups"]
    (item, *_), joined = sorted(groups, key=len)[::-1][:2]
    firefox.type(str(items.index(item) + 1))
    firefox.click(f".group:nth-child({groups.index(joined) + 1}) .primary")
    settle(1)
    assert server.told() == [((item, other), True) for other in joined]
    for revision, key in enumerate(["u", ENTER, "u", "r"], 2):
        firefox.type(key)
        settle(revision)
    accepted = dict(server.told())
    assert len(accepted) == 15

    firefox.click('[data-id="name 1"]')
    firefox.type(f"usual{ENTER}")
    settle(6)
    firefox.click("#to-answers")
    firefox.click(".given button")
    settle(7)
    assert sum(accepted[atom] != answer for atom, answer in server.told()) == 1
    firefox.click('[data-id="open 1"]')
    eventually(lambda: MARKUP in text("#view .card") and "most typical" in text("#view"))
    firefox.type(ESCAPE)

    firefox.click("#downloads a")
    saved = tmp_path / "clustering.csv"
    eventually(lambda: saved.exists() and saved.stat().st_size)
    assert "usual" in set(pd.read_csv(saved).cluster)
