from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest

import latentree as lt
from latentree.model.information import edge_information
from latentree.report.diagram.layout import tree_picture
from latentree.report.drawing import tree_svg
from tests.report.drawn import (
    HOSTILE,
    branch_themes,
    made_up_support,
    random_model,
    renamed,
    shaped,
)
from tests.report.pages import FAULTS, LONG, WIDE_FONTS, faults_in

TREES = {
    "4 columns": lambda: random_model(4),
    "1,000 columns": lambda: random_model(1000),
    "a chain": lambda: shaped(range(119), range(120), states=2, answers=2),
    "a star": lambda: shaped([], [0] * 101),
    "a bush": lambda: shaped([0] * 30, [1 + n // 2 for n in range(60)]),
    "independent parts": lambda: shaped([0] * 9, np.arange(50) % 10, states=[1] + [2] * 9),
    "long names": lambda: renamed(random_model(100), LONG),
    "hostile names": lambda: renamed(
        random_model(30), (*HOSTILE, "W" * 60, "il" * 60, "\x00\x1b\u202e")
    ),
}


@pytest.mark.parametrize("name", TREES)
@pytest.mark.browser
def test_no_two_labels_of_a_tree_meet_in_any_font(page, name):
    model = TREES[name]()
    drawing = tree_svg(model, made_up_support(model))
    assert float(ElementTree.fromstring(drawing).get("width")) < 1400
    page.set_content(drawing)
    assert page.evaluate(FAULTS) == []
    for font in WIDE_FONTS:
        assert faults_in(page, font) == []
    assert page.locator("rect[rx='3.5']").count() == len(model.columns)


@pytest.mark.parametrize("columns", [25, 100])
def test_every_edge_is_drawn_with_a_weight_that_shows_its_information(columns):
    model = random_model(columns)
    tree, nodes = model.tree, model.nodes
    for groups in (None, branch_themes(model, 5)):
        lines = [line for line in tree_picture(model, None, groups).lines if line.tip]
        widths = {line.tip.partition(":")[0]: line.width for line in lines}
        edges = sorted(tree.order[1:], key=lambda node: edge_information(tree, node))
        drawn = [widths[f"{nodes[tree.parent[n]].name} and {nodes[n].name}"] for n in edges]
        assert len(lines) == len(edges) and all(np.diff(drawn) > 0)


@pytest.mark.parametrize(("columns", "seed"), [(25, 0), (25, 1), (100, 2), (100, 3)])
@pytest.mark.browser
def test_each_theme_holds_its_own_columns_and_no_others(page, columns, seed):
    model = random_model(columns, seed)
    scattered = {column.name: 1 + n % 3 for n, column in enumerate(model.columns)}
    for groups in (branch_themes(model, 6, seed), scattered):
        picture, found = tree_picture(model, None, groups), {}
        for x, y, width, height, *_ in picture.backgrounds:
            inside = [
                t.text for t in picture.labels if x < t.x < x + width and y < t.y < y + height
            ]
            (heading,) = (text for text in inside if text.startswith("Theme"))
            found |= dict.fromkeys(set(inside) & set(groups), int(heading.split()[1]))
        assert found == groups and len(picture.backgrounds) == len(set(groups.values()))
        page.set_content(tree_svg(model, made_up_support(model), groups))
        assert page.evaluate(FAULTS) == []


def test_a_model_s_own_themes_are_drawn():
    model = random_model(25)
    groups = branch_themes(model, 3)
    assert tree_svg(replace(model, themes=tuple(groups.values()))) == tree_svg(model, groups=groups)


def test_themes_and_support_must_belong_to_the_model():
    model = random_model(8)
    with pytest.raises(lt.InputError, match="These have none: 'question_2'"):
        tree_svg(model, groups={"question_1": 1})
    with pytest.raises(lt.InputError, match="no edge between 'Y1', 'Z'"):
        tree_svg(model, made_up_support(model).assign(neighbour="Z"))
    with pytest.raises(lt.InputError, match="the whole table"):
        tree_svg(model, made_up_support(model).drop(columns="transfer"))


@pytest.mark.browser
def test_the_checks_find_an_overlap_and_a_console_error(page, watched):
    with page.expect_console_message():
        page.evaluate("console.error('on purpose')")
    assert watched[1].pop().text == "on purpose"
    page.set_content("<svg><text y='20'>first</text><text x='9' y='25'>second</text></svg>")
    assert page.evaluate(FAULTS) == ["first meets second"]
