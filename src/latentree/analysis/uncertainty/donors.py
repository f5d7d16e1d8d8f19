"""Where a simulated table has its gaps: as in real rows that answer alike, by a hot deck.

Gaps placed at random would undo a filter question, and leave a larger table than the real one.
"""

import numpy as np

from latentree.arrays import Bytes, Ints
from latentree.model import pairs
from latentree.model.rows import Rows

MIN_ROWS = 20  # among which to look for an answer that decides what is skipped
MAX_ROWS = 5_000  # distinct ones that are looked at


def matched_donors(rows: Rows, drawn: Bytes, donors: Ints, rng: np.random.Generator) -> Ints:
    """For each simulated row, a real one with its answers to the columns that decide the gaps.

    `drawn` is [column, row], with no gaps, and `donors` are a random choice to start from.
    """
    donors, pending = donors.copy(), [(np.arange(len(rows)), np.arange(len(donors)))]
    for real, simulated in pending:
        if (column := _deciding_column(rows.take(real[:MAX_ROWS]))) is None:
            continue
        codes, blank = rows.codes[column], rows.states[column]
        answers = np.where(codes[donors[simulated]] == blank, blank, drawn[column, simulated])
        for answer in np.unique(codes[real]):
            alike, own = real[codes[real] == answer], simulated[answers == answer]
            weights = rows.weights[alike]
            donors[own] = rng.choice(alike, len(own), p=weights / weights.sum())
            pending.append((alike, own))
    return donors


def _deciding_column(rows: Rows) -> int | None:
    """The one whose answers tell most of the others' gaps, if that is more than BIC's penalty."""
    is_blank = rows.codes == np.array(rows.states)[:, None]
    gaps = is_blank[is_blank.any(axis=1) & ~is_blank.all(axis=1)].T
    if rows.total < MIN_ROWS or not gaps.size:
        return None
    sides = pairs.of_beliefs([np.array([own, ~own], float) for own in gaps.T])
    bands = (pairs.of_columns(rows, span) for span in pairs.spans(rows.states))
    gains = np.hstack([pairs.information(sides, band, rows.weights) for band in bands])
    gains = (gains - np.subtract(rows.states, 1) * rows.bic_penalty).clip(0).sum(axis=0)
    # A filter comes before the questions behind it, which tell of the same gaps in fewer rows.
    return int((gains * rows.answers**4).argmax()) if gains.max() > 0 else None
