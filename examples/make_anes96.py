"""Write anes96.csv from the table that statsmodels ships. See README.md in this folder."""

from collections.abc import Iterable
from pathlib import Path

import pandas as pd
from statsmodels.datasets import anes96

LEANING = [
    "extremely liberal",
    "liberal",
    "slightly liberal",
    "moderate",
    "slightly conservative",
    "conservative",
    "extremely conservative",
]
PARTY = [
    "strong Democrat",
    "weak Democrat",
    "leans Democrat",
    "independent",
    "leans Republican",
    "weak Republican",
    "strong Republican",
]
EDUCATION = [
    "grades 1-8",
    "some high school",
    "high school",
    "some college",
    "college degree",
    "master's degree",
    "PhD",
]
# The source's 24 income bands, merged: the last band of each group, and the group's name.
INCOME = {11: "under $17k", 16: "$17k-35k", 19: "$35k-50k", 21: "$50k-75k", 24: "$75k or more"}


def numbered(words: Iterable[str]) -> list[str]:
    """A CSV file declares no order, so each point of a scale starts with its number."""
    return [f"{number} {word}" for number, word in enumerate(words, 1)]


def main() -> None:
    source = anes96.load_pandas().data.astype(int)

    def worded(column: str, words: list[str], first: int) -> pd.Series:
        return source[column].map(dict(enumerate(numbered(words), first)))

    table = {
        "respondent": source.index + 1,
        "vote": source["vote"].map({0: "Clinton", 1: "Dole"}),
        "party": worded("PID", PARTY, 0),
        "own_politics": worded("selfLR", LEANING, 1),
        "sees_clinton_as": worded("ClinLR", LEANING, 1),
        "sees_dole_as": worded("DoleLR", LEANING, 1),
        "tv_news_per_week": source["TVnews"],
        "age": source["age"],
        "education": worded("educ", EDUCATION, 1),
        "income": pd.cut(source["income"], [0, *INCOME], labels=numbered(INCOME.values())),
        "town_thousands": source["popul"],
    }
    pd.DataFrame(table).to_csv(Path(__file__).with_name("anes96.csv"), index=False)


if __name__ == "__main__":
    main()
