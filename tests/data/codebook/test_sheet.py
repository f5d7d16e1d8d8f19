import json
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest

import latentree as lt
from tests import ROOT

FIXTURES = ROOT / "tests/fixtures"
CLASSES = "classes", "t.csv", "--classes", 2, "--starts", 20, "--json"

pytestmark = pytest.mark.usefixtures("quietly")


def study(rows=300):
    """Simulated answers, with much for a codebook to decide."""
    count, rng = np.arange(rows), np.random.default_rng(0)
    return pd.DataFrame(
        {
            "id": count,
            "A1": np.resize(["Often", "Never", "Sometimes", "N/A"], rows),
            "A2": np.resize([1, 2, 3, 4, 5, 99, -9], rows),
            "A3": rng.choice(["=no", "a | b", "No, never"], rows),
            "age": np.where(count % 30, count % 47 + 20, 999),
            "spend": [f"{n // 1000}.{n % 1000:03} \u20ac" for n in 1000 + 7 * count[::-1] % 1900],
            "bmi": [f"{20 + n % 13},{n % 9}" for n in count],
            "how": np.resize(["bus", "car", "bus;car", "car;train", "train"], rows),
            "comments": ["PRIVATE remark of mine", "PRIVATE other remark", *[None] * (rows - 2)],
            "weight": np.resize([0.5, 1.5, 1.1], rows),
        }
    )


@pytest.fixture
def table(run):
    study().to_csv("t.csv", sep=";", index=False)
    return lt.read_table("t.csv")


def bic(run, *flags):
    return json.loads(run(*CLASSES, *flags).stdout)["fits"][0]["bic"]


def fit(frame, **settings):
    return lt.LatentClasses(n_starts=3, **settings).fit(frame)


def test_it_says_what_was_decided_and_why(table):
    book = lt.codebook(table).set_index("column")
    assert list(book.use[["id", "A1", "how", "how [bus]", "comments", "weight"]]) == [
        *("id", "answer", "ignore", "answer", "ignore", "ignore")
    ]
    assert list(book.missing[["A1", "A2", "age"]]) == ["N/A |", "-9 | 99", "999"]
    assert (book.order.A1, *book.decimal[["bmi", "spend"]]) == (
        "Never | Sometimes | Often",
        "comma",
        "comma",
    )
    assert list(book.index[book.why == ""]) == ["A3"] and "PRIVATE" not in book.to_csv()


@pytest.mark.parametrize("name", ["book.csv", "book.xlsx"])
@pytest.mark.slow
def test_unedited_it_changes_nothing(name, table, run):
    flags = "--recode", "A2:1-2=low", "--missing", "A1=Often", "--weights", "weight"
    run("codebook", "t.csv", "--out", name, *flags)
    assert bic(run, "--codebook", name) == bic(run, *flags) != bic(run)
    assert lt.LatentClasses(n_starts=20, codebook=name).fit(table).bic_ == bic(run, *flags)
    assert "any edits in it" in run("codebook", "t.csv", "--out", name, code=2).stderr
    run("codebook", "t.csv", "--out", name, "--codebook", name)
    assert bic(run, "--codebook", name) == bic(run, *flags)
    assert "would overwrite" in run(*CLASSES, "--codebook", name, "--out", name, code=2).stderr


@pytest.mark.slow
def test_it_is_edited_in_a_spreadsheet(table, run):
    run("codebook", "t.csv", "--out", "book.xlsx")
    book = openpyxl.load_workbook("book.xlsx")
    fields = [cell.value for cell in book.active[1]]
    rows = {row[0].value: dict(zip(fields, row, strict=True)) for row in book.active}
    rows["A1"]["use"].value, rows["weight"]["use"].value = "Ignore ", "weight"
    rows["A2"]["missing"].value, rows["age"]["recode"].value = 99, "<40=young | 40+=old"
    book.save("book.xlsx")
    flags = [
        "--ignore",
        "A1",
        "--weights",
        "weight",
        "--keep-na",
        "--missing",
        "A2=99",
        "--missing",
        "age=999",
    ]
    flags += "--recode", "age:0-39=young", "--recode", "age:>=40=old"
    assert bic(run, "--codebook", "book.xlsx") == pytest.approx(bic(run, *flags))


def test_it_is_edited_in_python(table):
    book = lt.codebook(table).set_index("column")
    book.loc["A1", "order"], book.loc["A2", "missing"] = "Often, Never", "5, 99, -9"
    book.loc["A1", "label"], book.loc["how [car]", "use"] = "How often?", "ignore"
    book.loc["age", "scale"], book.loc["A3", ["use", "reference"]] = "nominal", ("ignore", "a | b")
    model = fit(table, codebook=book)
    used = model.codebook_.set_index("column")
    assert (used.order.A1, used.label.A1) == ("Often | Never | Sometimes", "How often?")
    assert used.order.A2 == "1 | 2 | 3 | 4" and used.order.age.count("|") == 46
    assert "how [car]" not in model.columns_ and "how [bus]" in model.columns_
    assert "A3: =no (against a | b)" in list(lt.Analysis(model, table).covariates("A3").term)


def test_a_few_rows_and_fields_will_do(table):
    book = pd.DataFrame({"Column": ["a1", "how"], "Use": ["ignore", "ignore"]})
    assert fit(table, codebook=book).bic_ == fit(table.drop(columns=["A1", "how"])).bic_


@pytest.mark.parametrize(
    ("book", "message"),
    [
        ({"name": ["A1"]}, "no field 'column'"),
        ({"column": ["A1"], "mising": [9]}, "Call it 'missing'"),
        ({"column": ["A1"], "use": ["yes"]}, "use of 'A1' is 'yes'. Make it one of 'answer'"),
        ({"column": ["A1", "A1"]}, "Repeated"),
        ({"column": ["A1", "spent"]}, "has 'spent', and the table 'spend'"),
        ({"column": ["zebra"]}, "Give the codebook of this table"),
        ({"column": ["A1"], "scale": ["continuous"]}, "holds text"),
        ({"column": ["age", "bmi"], "use": ["weight"] * 2}, "several weights"),
        ({"column": ["A2"], "recode": ["low"]}, "write a rule as"),
        ({"column": ["A2"], "version": [2]}, "Upgrade latentree"),
    ],
)
def test_faults_are_named(book, message, table):
    with pytest.raises(lt.InputError, match=message):
        fit(table, codebook=pd.DataFrame(book))


def test_a_doubt_is_written_down_and_the_codebook_settles_it(run, survey):
    survey.assign(region=np.resize(["NA", "EU", "APAC"], 400)).to_csv("t.csv", index=False)
    assert "In 'region', NA may" in run(*CLASSES, code=2).stderr
    assert "Check its row" in run("codebook", "t.csv", "--out", "book.csv").stderr
    assert bic(run, "--codebook", "book.csv") == bic(run, "--keep-na", "--out", "m.json")
    assert bic(run, "--missing", "NA") != bic(run, "--keep-na")
    survey.assign(region="NA").to_csv("new.csv", index=False)
    scored = json.loads(run("score", "m.json", "new.csv", "--json").stdout)["log_likelihood"]
    assert scored == pytest.approx(
        lt.load("m.json").score_samples(survey.assign(region="NA")).sum()
    )


def test_new_files_are_read_with_the_models_decimal_mark(run, survey):
    amounts = np.resize(np.arange(500, 3_000, 37), 400)
    survey.assign(x=[f"{n:,}".replace(",", ".") for n in amounts]).to_csv(
        "t.csv", sep=";", index=False
    )
    run(*CLASSES, "--out", "m.json")
    survey[:1].assign(x="2.913").to_csv("new.csv", sep=";", index=False)
    scored = json.loads(run("score", "m.json", "new.csv", "--json").stdout)["log_likelihood"]
    assert scored == pytest.approx(lt.load("m.json").score(survey[:1].assign(x=2913)))
    with pytest.raises(lt.InputError, match="decimal="):
        lt.load("m.json").predict(lt.read_table("new.csv"))


@pytest.mark.parametrize("ending", ["csv", "xlsx", "sav", "dta", "parquet"])
@pytest.mark.slow
def test_what_is_written_is_read_back(ending, table, run):
    run(*CLASSES, "--weights", "weight", "--out", "m.json")
    run("assign", "m.json", "t.csv", "--out", f"rows.{ending}")
    given, written = (run("score", "m.json", name).stdout for name in ("t.csv", f"rows.{ending}"))
    assert given == written
    run("sample", "m.json", "--rows", 50, "--out", f"drawn.{ending}")
    assert run("score", "m.json", f"drawn.{ending}", "--weights", "none").stderr == ""


@pytest.mark.parametrize(
    ("flags", "columns"),
    [
        (["--columns", "A*"], ["A1", "A2", "A3"]),
        (["--columns", "A2:age"], ["A2", "A3", "age"]),
        (["--columns", "bmi:weight", "--ignore", "how [t*"], ["bmi", "how [bus]", "how [car]"]),
        (["--ignore", "a1:a3,spend:how", "--keep", "w*"], ["age", "weight"]),
    ],
)
def test_lists_take_patterns_and_runs(flags, columns, table, run):
    run(*CLASSES, *flags, "--out", "m.json")
    assert lt.load("m.json").columns_ == columns


def test_rules_take_ranges(table, run):
    rules = "A2:A3:1-2=2", "A2:3-5=1", "age:lo-39.5=young", "age:40+=old"
    run(*CLASSES, *(word for rule in rules for word in ("--recode", rule)), "--out", "m.json")
    model = lt.load("m.json")
    orders = model.codebook_.set_index("column").order
    assert (orders.A2, orders.age) == ("1 (was 3-5) | 2", "young | old")
    scores = model.score_samples(table.iloc[[1] * 4].assign(age=[20, 7.5, 120, 60]))
    assert scores[0] == scores[1] != scores[2] == scores[3]
    with pytest.raises(lt.InputError, match="'3' is recoded as both"):
        fit(table, recode={"A2": {"1-3": "low", "3-5": "high"}})


def test_the_stored_formats_still_open(table):
    model = lt.load(FIXTURES / "model-v2.json")
    assert model.score(table) * 300 == pytest.approx(model.log_likelihood_)
    binned = fit(table, codebook=FIXTURES / "codebook-v1.csv", bins=5)
    assert binned.log_likelihood_ == pytest.approx(model.log_likelihood_)
    assert binned.n_parameters_ == model.n_parameters_
    # The file has no design effect, and keeps its BIC. A new fit allows for the weights.
    effect = lt.Analysis(binned, table).design_effect
    assert effect == pytest.approx((table.weight**2).mean() / table.weight.mean() ** 2, rel=0.02)
    for own, by in ((model, 1), (binned, effect)):
        penalty = own.n_parameters_ * np.log(300 / by)
        assert own.bic_ == pytest.approx(-2 * own.log_likelihood_ / by + penalty)
    model.save("again.json")
    assert json.loads(Path("again.json").read_text("utf-8")) == json.loads(
        (FIXTURES / "model-v2.json").read_text("utf-8")
    )


def test_it_survives_pandas(table):
    lt.codebook(table).to_csv("book.csv", index=False)
    assert fit(table, codebook=pd.read_csv("book.csv")).bic_ == fit(table).bic_


@pytest.mark.parametrize("separator", [" | ", "; ", ","])
def test_rules_with_ranges_follow_the_listed_order(table, separator):
    book = lt.codebook(table).set_index("column")
    book.loc["A2", ["order", "recode"]] = "5 | 4 | 3 | 2 | 1", f"1,2=low{separator}3-5=high"
    assert fit(table, codebook=book).codebook_.set_index("column").order.A2 == "high | low"


def test_a_continuous_scale_overrules_the_drafted_order(survey):
    frame = survey.assign(x=np.arange(400) % 11)
    book = lt.codebook(frame).set_index("column")
    book.loc["x", "scale"] = "continuous"
    assert not fit(frame, codebook=book).codebook_.set_index("column").order.x
