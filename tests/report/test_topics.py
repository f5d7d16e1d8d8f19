"""Words in documents: their topics, and the page that shows them."""

import numpy as np
import pandas as pd
import pytest

import latentree as lt
from latentree.analysis.summary import summary
from latentree.data.columns import Column
from latentree.model.model import Model, numbered_latents
from latentree.model.standard_form import standard_form
from latentree.model.tree import NO_PARENT, Tree
from latentree.report.writing import write_report
from tests.report.drawn import HOSTILE, random_model, studied
from tests.report.pages import FAULTS


def of_words(fields, each):
    """Each field's latent has `each` narrower ones beneath it, and all have four words."""
    columns = 4 * fields * (1 + each)
    hub = columns + columns // 4
    parent, tables, names = {hub: NO_PARENT}, {hub: np.ones((1, 1))}, []
    for field, topic in np.ndindex(fields, 1 + each):
        latent = columns + len(names) // 4
        parent[latent] = latent - topic if topic else hub
        tables[latent] = np.array([[0.99, 0.01], [0.6, 0.4]] if topic else [[0.8, 0.2]])
        for word, chance in enumerate((0.8, 0.7, 0.6, 0.5)):
            parent[len(names)] = latent
            tables[len(names)] = np.array([[0.99, 0.01], [1 - chance, chance]])
            names.append(f"f{field}t{topic}w{word}")
    names[-1] = HOSTILE[0]
    tree = standard_form(Tree(columns, parent, tables))
    own = tuple(Column(name, ("0", "1")) for name in names)
    return Model(tree, own, numbered_latents(tree, own, "Y"))


def test_each_latent_is_one_topic_beneath_its_field():
    table = studied(of_words(4, 5)).topics().set_index("latent")
    assert len(table) == 24 and table.level.value_counts().to_dict() == {1: 4, 2: 20}
    for own in table.itertuples():
        is_field = own.words[0].endswith("t0w0")
        assert own.level == 2 - is_field
        assert own.size == pytest.approx(0.2 if is_field else 0.8 * 0.01 + 0.2 * 0.4)
        assert is_field or table.words[own.beneath][0] == own.words[0][:2] + "t0w0"
    assert ["f1t2w0", "f1t2w1", "f1t2w2", "f1t2w3"] in table.words.tolist()


def test_any_tree_has_topics():
    model = random_model(30)
    table = studied(model).topics()
    assert sorted(table.latent) == sorted(latent.name for latent in model.latents)
    assert table["size"].between(0, 1, "neither").all()


@pytest.mark.browser
def test_many_latents_are_shown_as_topics_that_can_be_searched(page, tmp_path):
    model = of_words(17, 5)
    assert "f16t0w0, f16t0w1" in summary(model) and len(summary(model).splitlines()) < 120
    write_report(studied(model), tmp_path / "report.html", title="Words")
    page.goto((tmp_path / "report.html").as_uri())
    assert page.evaluate(FAULTS) == [] and page.locator("figure.tree, section.latent").count() == 0
    shown = page.locator(".topic > summary b:visible")
    assert shown.count() == 17 and HOSTILE[0] in page.text_content("#topics")
    page.fill("#topics input", "F3T2w1")
    assert [text[:4] for text in shown.all_inner_texts()] == ["f3t0", "f3t2"]
    assert page.inner_text("#topics [role=status]") == "1 found"
    page.click("#topics button")
    shown.first.click()
    assert shown.count() == 22


def test_past_the_limit_of_pairs_there_is_only_the_page(monkeypatch, tmp_path):
    for module in "report.writing", "analysis.study":
        monkeypatch.setattr(f"latentree.{module}.MAX_PAIRED_COLUMNS", 50)
    study = studied(of_words(4, 5))
    for refused in study.residuals, lambda: write_report(study, tmp_path / "a.xlsx", title=""):
        with pytest.raises(lt.InputError, match="50 columns"):
            refused()
    with pytest.warns(lt.Notice, match="leaves out 'invariance'"):
        write_report(study, tmp_path / "a.html", title="", invariance="f0t0w0")
    assert 'id="topics"' in (tmp_path / "a.html").read_text("utf-8")


def test_a_word_has_no_role():
    names = ["wght", "strata", "count", "psu", "email", "starttime", *(f"w{n}" for n in range(100))]
    cells = np.random.default_rng(0).poisson(0.2, (200, len(names)))
    cells[:2, -1] = 99
    book = lt.codebook(pd.DataFrame(cells, columns=names))
    assert set(book.use) == {"answer"} and not book.missing.fillna("").any()
