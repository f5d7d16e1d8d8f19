"""Blocks of columns that no rows answer together, as in a split ballot, and a tree for each.

Nothing shows how such blocks are related. Yet one latent over both would have the better BIC,
since it pays for its sizes only once, so they are never searched together.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import sparse

from latentree.model.joining import tree_tops
from latentree.model.leaves.family import FREE
from latentree.model.leaves.normal import Normal
from latentree.model.regularity import regularise
from latentree.model.rows import Rows, distinct_rows
from latentree.model.tree import NO_PARENT, Tree
from latentree.search.leaves.candidates import Choice
from latentree.search.leaves.choice import recode
from latentree.search.leaves.course import Settled

# Rows that answer both of two blocks. With fewer, what they lose under a false link may be less
# than the BIC that it saves.
MIN_SHARED = 10
MIN_ROWS = 30  # a block with fewer keeps the others' blank rows, so that parameters have a cost

Block = list[int]


def answered_together(rows: Rows, columns: Sequence[int] | None = None) -> list[Block]:
    """These columns, in blocks that no more than a few stray rows link."""
    among = np.arange(len(rows.states)) if columns is None else np.array(columns)
    given = np.array([rows.codes[column] < rows.states[column] for column in among])
    if given.all() or rows.weights[given.all(axis=0)].sum() >= MIN_SHARED:
        return [among.tolist()]
    patterns, which = distinct_rows(given.T.view(np.uint8))
    weights, block = np.bincount(which, rows.weights).astype(np.float32), np.arange(len(among))
    while (count := block.max() + 1) > 1:  # each joins its closest, if they share enough
        has = np.array([patterns.T[block == own].any(axis=0) for own in range(count)])
        shared = (has * weights) @ has.T
        np.fill_diagonal(shared, 0)
        is_mostly_shared = has @ (weights * np.where(has.sum(axis=0) > 1, 1, -1)) >= 0
        most = shared.max(axis=1, keepdims=True)
        joins = (shared == most) & (most > 0) & ((most >= MIN_SHARED) | is_mostly_shared[:, None])
        if not joins.any():
            break
        joins &= joins.cumsum(axis=1) == 1
        block = sparse.csgraph.connected_components(joins, directed=False)[1][block]
    return sorted(among[block == own].tolist() for own in np.unique(block))


def unsupported_blocks(tree: Tree, rows: Rows) -> list[Block]:
    """Those that the tree joins, though the columns that they share are independent of both."""
    top, parts = tree_tops(tree), dict[int, Block]()
    for column in range(tree.columns):
        parts.setdefault(top[column], []).append(column)
    divided = (answered_together(rows, part) for part in parts.values() if len(part) > 1)
    return [block for blocks in divided if len(blocks) > 1 for block in blocks]


def part_of(table: Settled, block: Block) -> Settled:
    """The block's columns, in the rows that answer any."""
    rows, columns = table.rows, tuple(table.columns[n] for n in block if table.columns)
    families = tuple(rows.families[n] for n in block if rows.families)
    measured = [column for column in block if column in rows.measured]
    own = replace(
        rows.of_columns(block, merge=False),
        families=families if any(family != FREE for family in families) else (),
        measured=tuple(map(block.index, measured)),
        values=rows.values_of(measured) if measured else np.empty((0, 0)),
    )
    if any(column.measure for column in columns):
        own = replace(own, offsets=recode(own, columns, [*map(Choice, columns, families)]).offsets)
    if own.weights[own.answered].sum() >= MIN_ROWS:
        own = own.take(np.flatnonzero(own.answered))
    return Settled(columns, own.merge())


def side_by_side(
    table: Settled, blocks: Sequence[Block], parts: Sequence[tuple[Tree, Settled]]
) -> tuple[Tree, Settled]:
    """The blocks' trees on a latent with one state, and the table as they hold it."""
    hub = unused = len(table.rows.states)
    parent, tables, normals = {hub: NO_PARENT}, {hub: np.ones((1, 1))}, []
    families, columns = list(table.rows.families), list(table.columns)
    for block, (tree, settled) in zip(blocks, parts, strict=True):
        number = dict(enumerate(block)) | {NO_PARENT: hub}
        number |= {latent: (unused := unused + 1) for latent in tree.latents}
        parent |= {number[node]: number[above] for node, above in tree.parent.items()}
        tables |= {number[node]: own for node, own in tree.tables.items()}
        for leaf in tree.normals.values():
            members = tuple(number[column] for column in leaf.pouch.columns)
            normals.append(Normal(leaf.pouch._replace(columns=members), leaf.moments))
        for node, family in zip(block, tree.families, strict=False):
            families[node] = family
        for node, column in zip(block, settled.columns, strict=False):
            columns[node] = column
    if columns and families:
        rows = recode(table.rows, table.columns, [*map(Choice, columns, families)])
        table = Settled(tuple(columns), rows)
    return regularise(Tree(hub, parent, tables, tuple(families), normals)), table
