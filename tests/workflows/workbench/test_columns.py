"""Checking and changing a project's columns."""

import numpy as np
import pandas as pd
import pyreadstat
import pytest

import latentree as lt
from latentree.workflows.workbench.columns import cells, changes, listing
from latentree.workflows.workbench.columns.requests import Chosen, Edit, Load, Reread, Seen, Sheet
from latentree.workflows.workbench.home import Home
from latentree.workflows.workbench.index import Reading, Setup
from latentree.workflows.workbench.project import Conflict

pytestmark = pytest.mark.filterwarnings("ignore::latentree.Notice")

ROWS = 120


def survey(**more):
    random = np.random.default_rng(0)
    group = random.integers(2, size=ROWS)
    items = {f"q{n}": 1 + group * 2 + random.integers(3, size=ROWS) for n in (1, 2, 3)}
    return pd.DataFrame({"id": range(ROWS), **items, "age": random.integers(18, 80, ROWS), **more})


def cycle(*answers):
    return np.resize(np.array(answers), ROWS)


class Page:
    """Asks as the page does, of the setup that it last saw."""

    def __init__(self, project):
        self.project = project

    @property
    def setup(self):
        return self.project.index.setup

    @property
    def book(self):
        return listing.columns(self.project, Seen(self.setup))

    @property
    def asked(self):
        return [own["code"] for own in self.book["questions"]]

    def __getitem__(self, name):
        return next(own for own in self.book["columns"] if own["name"] == name)

    def edit(self, *columns, **told):
        return changes.edit(self.project, Edit(self.setup, columns, **told))

    def read(self, **reading):
        return changes.reread(self.project, Reread(self.setup, Reading(**reading)))

    def load(self, content, name="codebook.csv"):
        return changes.load(self.project, Load(self.setup, name, content))

    def codebook(self):
        return self.project.coding(self.setup).codebook

    def fit(self, weights=None, ignore=(), **settings):
        frame = self.project.frame(self.setup).drop(columns=list(ignore))
        model = lt.LatentClasses(2, n_starts=1, n_jobs=1, **settings)
        return model.fit(frame, sample_weight=frame[weights] if weights else None).score(frame)


@pytest.fixture
def opened(tmp_path, monkeypatch):
    monkeypatch.setenv("LATENTREE_HOME", str(tmp_path))

    def open_table(table, name="table.csv"):
        content = table if isinstance(table, bytes) else table.to_csv(index=False).encode()
        home = Home(tmp_path)
        return Page(home.project(home.add(name, [content])))

    return open_table


def test_the_table_shows_each_column_as_a_fit_would_take_it(opened):
    frame = survey(pick=cycle("Often", "Never", "Sometimes", ""))
    frame.loc[:11, "q1"] = 99
    page = opened(frame)
    assert (page["id"]["use"], page["id"]["why"]) == ("id", "It identifies the row.")
    assert page["pick"]["labels"] == ["Never", "Sometimes", "Often"]
    assert (page["pick"]["counts"], page["pick"]["missing"]) == ([30, 30, 30], 0.25)
    assert (page["q1"]["codes"], page["q1"]["missing"]) == (("99",), 0.1)
    assert (page["age"]["kind"], sum(page["age"]["counts"])) == ("numbers", ROWS)
    assert {"left_out", "missing_codes"} <= {own["code"] for own in page.book["notices"]}
    held = listing.answers(page.project, Chosen(page.setup, (1, 2)))
    assert sum(own["count"] for own in held["given"]) == 2 * ROWS - 12
    assert held["absent"] == [{"answer": "99", "count": 12}]


def test_changes_fit_as_the_same_settings_do(opened):
    frame = survey(w=np.linspace(0.5, 1.5, ROWS), size=cycle(1, 2, 3, 99, 4, 1, 2))
    page = opened(frame)
    page.edit("q1", "q2", scale="ordinal")
    page.edit("q3", merge=("1", "2"), into="low")
    page.edit("q2", missing=("5",))
    page.edit("age", use="ignore")
    page.edit("w", use="weight")
    told = {"ordinal": ["q1", "q2"], "recode": {"q3": {1: "low", 2: "low"}}, "missing": {"q2": 5}}
    expected = page.fit("w", ["age"], **told)
    assert page.fit(codebook=page.codebook()) == expected
    assert page["size"]["codes"] == ("99",)


def test_a_change_that_is_taken_back_leaves_no_codebook(opened):
    page = opened(survey())
    page.edit("q1", use="ignore")
    assert page.codebook().read_text("utf-8-sig").split()[1:] == ['"q1","ignore","1"']
    assert page.edit("q1", use="answer") == Setup()
    for change, back in [
        ({"missing": ("5",)}, {"not_missing": ("5",)}),
        ({"merge": ("1", "2"), "into": "low"}, {"unmerge": "low"}),
        ({"order": tuple("54321")}, {"order": tuple("12345")}),
        ({"scale": "count", "reference": "2"}, {"reset": True}),
    ]:
        assert page.edit("q1", "q2", **change).codebook
        assert page.edit("q1", "q2", **back) == Setup()


def test_a_change_spares_the_codes_of_other_columns(opened):
    page = opened(survey(short=cycle(1, 2, 3, 9, 1, 2, 3), long=cycle(*range(1, 8), 9)))
    assert page["long"]["codes"] == ("9",)  # only since the short scale has it
    page.edit("short", missing=("3",))
    assert (page["short"]["codes"], page["long"]["codes"]) == (("9", "3"), ("9",))


def test_awkward_names_and_answers_come_back_from_the_codebook(opened):
    answers = "a, b", "x|y", "=1+1", "2;3", "né"
    names = "Total", "(auto)", '=cmd "q"', "Mean"
    page = opened(survey(**dict.fromkeys(names, cycle(*answers))))
    page.edit(*names, order=answers)
    page.edit(*names, merge=answers[:3], into="p=q, r|s")
    page.edit(*names, merge=("p=q, r|s",), into="-one")
    page.edit(*names, missing=("2;3",))
    assert [page[name]["labels"] for name in names] == [["-one", "né"]] * 4
    page.edit(*names, unmerge="-one")
    assert page["Mean"]["labels"] == ["a, b", "x|y", "=1+1", "né"]


@pytest.mark.parametrize(
    ("column", "change", "words"),
    [
        ("word", {"scale": "continuous"}, "holds text"),
        ("half", {"scale": "count"}, "a count is a whole number"),
        ("word", {"use": "weight"}, "eight"),
        ("gaps", {"use": "stratum"}, "is empty in 40 rows"),
        ("q1", {"missing": ("77",)}, "No cell"),
        ("q1", {"rules": "low"}, "write a rule"),
        ("none", {"use": "ignore"}, "no column"),
    ],
)
def test_a_refused_change_leaves_no_trace(opened, column, change, words):
    page = opened(survey(word=cycle("a", "b"), half=cycle(0.5, 1, 2), gaps=cycle("u", "v", "")))
    page.edit("age", use="ignore")
    before = page.project.index, set(page.project.folder.rglob("*"))
    with pytest.raises(lt.InputError, match=words):
        page.edit(column, **change)
    assert (page.project.index, set(page.project.folder.rglob("*"))) == before


def test_undo_redo_and_a_stale_tab(opened):
    page = opened(survey())
    first = page.edit("id", "q1", "q2", "q3", "age", use="ignore")
    assert "no usable column" in page.book["fault"]["message"]
    second = page.edit("q1", "q2", use="answer")
    assert page.book["fault"] is None
    with pytest.raises(Conflict):
        changes.edit(page.project, Edit(first, ("q3",), use="answer"))
    assert changes.undo(page.project, Seen(second)) == first
    assert changes.redo(page.project, Seen(first)) == second
    with pytest.raises(Conflict):
        changes.redo(page.project, Seen(second))


AMOUNTS = [f"{n}.{n * 37 % 900 + 100}" if n % 2 else str(n * 7) for n in range(1, ROWS + 1)]


@pytest.mark.parametrize(
    ("cells_", "code", "answer", "shown"),
    [
        (cycle("EU", "NA", "APAC"), "unclear_na", {"missing": ("NA",)}, {"distinct": 2}),
        (cycle("EU", "NA", "APAC"), "unclear_na", {"not_missing": ("NA",)}, {"distinct": 3}),
        (cycle(*range(40, 90), *[99] * 10), "unclear_code", {"missing": ("99",)}, {"distinct": 50}),
        (
            cycle(*range(40, 90), *[99] * 10),
            "unclear_code",
            {"not_missing": ("99",)},
            {"missing": 0},
        ),
        (cycle("1,2", "2,1", "1", "3", "2,3"), "unclear_list", {"decimal": ","}, {"distinct": 5}),
        (
            cycle("1,2", "2,1", "1", "3", "2,3"),
            "unclear_list",
            {"decimal": "."},
            {"is_split": True},
        ),
        (AMOUNTS, "ambiguous_decimals", {"decimal": ","}, {"labels": ["14", "119,903"]}),
    ],
)
def test_a_doubt_is_asked_and_settled(opened, cells_, code, answer, shown):
    page = opened(survey(x=cells_).to_csv(index=False, sep=";").encode())
    page.edit("q1", missing=("5",))  # which settles nothing else
    assert page.asked == [code]
    page.edit("x", **answer)
    assert (page.asked, page.book["fault"]) == ([], None)
    assert shown.items() <= page["x"].items()


def test_an_order_and_a_kind_of_weights_are_asked(opened):
    page = opened(survey(x=cycle("mud", "clay", "sand"), n=cycle(200, 310, 450)).drop(columns="id"))
    page.edit("x", scale="ordinal")
    page.edit("n", use="weight")
    assert page.asked == ["weight_kind_unclear", "unclear_order"]
    page.edit("x", order=("clay", "mud", "sand"))
    page.edit(weight_kind="sampling")
    assert (page.asked, page.book["weight_kind"]) == ([], "sampling")
    assert page.edit(use="weight").reading.weight_kind is None
    assert page["n"]["use"] == "answer"


def test_a_doubt_about_a_column_that_is_left_out_stops_nothing(opened):
    page = opened(survey(x=cycle("EU", "NA", "APAC")))
    page.edit("x", use="ignore")
    assert (page.asked, page.book["asides"][0]["code"]) == ([], "unclear_na")
    page.edit("x", not_missing=("NA",))
    assert (page.book["asides"], page["x"]["use"]) == ([], "ignore")


def test_counts_of_patterns_are_asked_about(opened):
    page = opened(b"a,b,Freq\nx,u,10\nx,v,25\ny,u,31\ny,v,7\n")
    assert page.asked == ["unclear_weights"]
    page.edit("Freq", use="weight")
    assert (page.asked, page["a"]["counts"]) == ([], [35, 38])


def test_listed_options_are_changed_together_or_kept_whole(opened):
    page = opened(survey(x=cycle("Bus, Car", "Car", "Bus", "Tram, Bus", "Tram", "Car, Tram")))
    page.edit("x", use="ignore")
    assert page["x [Bus]"]["use"] == "ignore"
    page.edit("x", split=False)
    assert (page["x"]["use"], page["x"]["distinct"], len(page.book["columns"])) == ("answer", 6, 6)
    assert page.edit("x", split=True) == Setup()


def test_a_choice_that_is_spread_over_columns_can_lose_an_answer(opened):
    picked = cycle("Bus", "Car", "Unsure")
    page = opened(survey(**{f"Way [{n}]": np.where(picked == n, n, "") for n in picked[:3]}))
    assert page["Way [Bus]"]["counts"] == [80, 40]
    assert page.edit("Way [Bus]", "Way", use="answer") == Setup()
    page.edit("Way", missing=("Unsure",))
    assert (page["Way"]["labels"], page["Way"]["missing"]) == (["Bus", "Car"], 1 / 3)
    assert page.edit("Way", not_missing=("Unsure",)) == Setup()


def test_labels_and_their_codes(opened, tmp_path):
    labels = {"x": {1: "Low", 2: "Middle", 3: "High", 9: "Refused"}}
    frame = survey(x=cycle(1, 2, 3, 9))
    pyreadstat.write_sav(frame, path := tmp_path / "s.sav", variable_value_labels=labels)
    page = opened(path.read_bytes(), "s.sav")
    page.edit("x", missing=("3",), not_missing=("Refused",))
    assert page["x"]["labels"] == ["Low", "Middle", "Refused"]
    assert cells.cells(page.project, Seen(page.setup))["top"][1][-1] == "Low"


def test_a_file_asks_how_it_is_read_with_its_cells_in_view(opened):
    text = (
        survey(x=cycle("täglich", "nie"))
        .drop(columns=["id", "age"])
        .to_csv(index=False, header=False)
    )
    page = opened(text.encode("cp1252"))
    assert page.asked == ["encoding"]
    likeliest = cells.encodings(page.project, Seen(page.setup))[0]
    assert (likeliest["encoding"], likeliest["samples"]) == ("cp1252", ["täglich"])
    page.read(encoding="cp1252")
    assert page.asked == ["no_header"]
    shown, rows = cells.cells(page.project, Seen(page.setup)), text.splitlines()
    assert [",".join(own) for own in (shown["top"][0], shown["bottom"][-1])] == [rows[0], rows[-1]]
    page.read(encoding="cp1252", header_rows=0, footer_rows=2)
    page.edit("V4", reference="täglich")
    assert (page.book["rows"], page["V4"]["reference"]) == (ROWS - 2, "täglich")
    with pytest.raises(lt.InputError, match="leaves no rows"):
        page.read(encoding="cp1252", header_rows=0, footer_rows=ROWS)
    assert page.read(encoding="cp1252", header_rows=1).codebook is None  # there is no V4 now


def test_a_codebook_is_downloaded_edited_and_loaded(opened):
    page = opened(survey())
    page.edit("q1", scale="ordinal")
    sheet = changes.download(page.project, Sheet(page.setup, ".csv")).path.read_bytes()
    page.load(sheet.replace(b"answer", b"ignore", 1))
    assert (page["q1"]["changed"], page["q2"]["changed"]) == (["use", "scale"], [])
    for content, words in (b"a,b\n1,2\n", "no field"), (b"column,use\nzz,id\n", "of this table"):
        with pytest.raises(lt.InputError, match=words):
            page.load(content)
    assert page["q1"]["use"] == "ignore"
