"""What a codebook says of how a table's cells are written."""

from collections.abc import Mapping

from latentree.data.cells import MISSING_MARKS, fold_answer
from latentree.data.codebook.edits import Row
from latentree.data.codebook.sheet import split_list
from latentree.data.values import Hints


def hints_of(rows: Mapping[str, Row], keep_na: bool, decimal: str | None) -> Hints:
    verbatim = {
        fold_answer(name)
        for name, row in rows.items()
        if row.get("separator") or MISSING_MARKS.intersection(split_list(row.get("order", ()), ()))
    }
    decimals = {fold_answer(name): row.get("decimal", "") for name, row in rows.items()}
    return Hints(keep_na, decimal, decimals, verbatim)
