"""Notices of what a table's gaps keep a fit from knowing."""

from collections.abc import Sequence

from latentree.data.columns import Column
from latentree.errors import notify, quote_list
from latentree.model.information import edge_information
from latentree.model.rows import Rows
from latentree.model.tree import Tree
from latentree.search.gaps.blocks import Block, answered_together, unsupported_blocks
from latentree.search.gaps.thin import thin_columns

NATS = 0.693  # in a bit


def report_separate_trees(tree: Tree, rows: Rows, columns: Sequence[Column]) -> None:
    """For a table that was searched block by block. A given shape may join them all the same."""
    if blocks := unsupported_blocks(tree, rows):
        notify(
            f"{_apart(blocks, columns)}. The shape joins them, but the rows cannot show how.",
            code="unlinked_blocks",
        )
        return
    blocks = answered_together(rows)
    if len(blocks) == 1:
        linked = [n for n in range(tree.columns) if tree.states[tree.parent[n]] > 1]
        blocks = answered_together(rows, linked or None)
    notify(
        f"{_apart(blocks, columns)}, so each has a tree of its own. How they are related is "
        "unknown, and there is no comparison with latent classes.",
        code="separate_trees",
    )


def report_gaps_in_classes(tree: Tree, rows: Rows, columns: Sequence[Column]) -> None:
    """A column links two blocks only if it tells enough of the classes to pay for itself."""
    classes = tree.states[tree.root]
    if classes == 1 or rows.answers.min() > rows.total - 1:
        return
    costs = [(classes - 1) * tree.per_state(tree.unit(n)) for n in range(tree.columns)]
    telling = [
        n
        for n, cost in enumerate(costs)
        if NATS * edge_information(tree, n) * rows.answers[n] > cost * rows.bic_penalty
    ]
    for among in None, telling or None:
        if len(blocks := answered_together(rows, among)) > 1:
            notify(
                f"{_apart(blocks, columns)}. Latent classes can pair their profiles only by size, "
                "so the pairing is a guess. Fit each block alone, or a latent tree.",
                code="unlinked_blocks",
            )
            break
    if names := [columns[n].name for n in thin_columns(rows)]:
        notify(
            f"Few rows answer {quote_list(names)}, so differences between the classes there may "
            "be chance.",
            code="thin_columns",
            columns=names,
        )


def report_lent(where: str, lent: Sequence[int], rows: Rows, columns: Sequence[Column]) -> None:
    """As where a question is put only to some. `where` names a state, and its fit."""
    if lent and (names := [columns[n].name for n in sorted({*lent} - {*thin_columns(rows)})]):
        notify(
            f"{where} has hardly any row that answers {quote_list(names)}. Its figures there "
            "lean on the most similar ones that do.",
            code="thin_columns",
            columns=names,
        )


def _apart(blocks: Sequence[Block], columns: Sequence[Column]) -> str:
    if len(blocks) == 1:
        return "Some blocks of columns are hardly ever answered together"
    first, second = (quote_list([columns[n].name for n in block], 3) for block in blocks[:2])
    more = f", among {len(blocks)} such blocks" * (len(blocks) > 2)
    return f"Hardly any row answers both the block of {first} and that of {second}{more}"
