"""Bivariate residuals: each pair of columns' two-way table, against the one that a tree implies."""

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from latentree.analysis.information import column_conditionals
from latentree.model import pairs
from latentree.model.model import Model
from latentree.model.rows import Rows


def bivariate_residuals(model: Model, rows: Rows, design_effect: float = 1.0) -> pd.DataFrame:
    """Each pair is counted on the rows that answer both."""
    tree, states = model.tree, np.array(rows.states)
    starts = np.concatenate([[0], states.cumsum()])
    statistics = np.zeros((tree.columns, tree.columns))
    # A band of columns at a time, so that the tables of all pairs are never held at once.
    for columns in pairs.bands(rows.states):
        counts = pairs.two_way(rows, columns, range(tree.columns))
        for latent in sorted({tree.parent[column] for column in columns}):
            joint = tree.marginal(latent)[:, None] * np.hstack(column_conditionals(tree, latent))
            for column in set(columns).intersection(tree.children[latent]):
                observed = counts[starts[column] - starts[columns[0]] :][: states[column]]
                both = np.add.reduceat(observed.sum(axis=0), starts[:-1])
                expected = tree.tables[column].T @ joint * np.repeat(both, states)
                terms = ((observed - expected) ** 2 / np.maximum(expected, 1e-9)).sum(axis=0)
                sums = np.add.reduceat(terms, starts[:-1])
                statistics[column] = np.where(both > 0, sums / design_effect, np.nan)
    first, second = np.triu_indices(tree.columns, 1)
    statistic, df = statistics[first, second], (states[first] - 1) * (states[second] - 1)
    names = np.array([column.name for column in model.columns], object)
    figures = {"chi_squared": statistic, "df": df, "residual": statistic / np.maximum(df, 1)}
    table = pd.DataFrame({"first": names[first], "second": names[second], **figures})
    table = table.assign(p=chdtrc(df, statistic))[(df > 0) & ~np.isnan(statistic)]
    worst_first: pd.DataFrame = table.sort_values("residual", ascending=False, kind="stable")
    return worst_first.reset_index(drop=True)
