"""The model that has given themes as branches, with its names and a true record."""

import dataclasses
from collections.abc import Sequence

from latentree.analysis.lineage import trace
from latentree.model.lending import lend_tables
from latentree.model.model import LoggedStep, Model, Record, bic
from latentree.model.standard_form import smooth_tables
from latentree.model.tree import Tree
from latentree.search.moves import wording
from latentree.steering.structures.themes.search import Change, ThemedSearch
from latentree.steering.structures.themes.settings import Settings
from latentree.steering.structures.themes.source import THOROUGH, Source, log_likelihood, run_em
from latentree.version import __version__

SMOOTHING = 0.05  # log-likelihood spent on empty cells, without which a new row can be impossible


def reshape(source: Source, themes: Sequence[int], settings: Settings) -> Model:
    model, rows = source.model, source.rows
    search = ThemedSearch(source.fit, rows, themes, settings)
    survivors, steps = set(model.tree.latents), []
    for change in search.run():
        survivors &= set(change.after.tree.latents)  # a deleted latent's number may be used again
        steps += [_log_change(change, model)] if change.moves else []
    fit = run_em(search.fit.tree, rows, THOROUGH)
    origins = {node: node for node in fit.tree.latents if node in survivors}
    tree = smooth_tables(lend_tables(fit.tree, rows).tree, rows, SMOOTHING)
    tree, latents, _ = trace(model, tree, rows, origins)
    record = _record(source, tree, steps, fit.converged)
    return model.with_tree(tree, latents, record)


def _step(action: str, detail: str, score: float, tree: Tree) -> LoggedStep:
    return LoggedStep(action, detail, score, tree.n_parameters, len(tree.latents))


def _log_change(change: Change, model: Model) -> LoggedStep:
    def place(node: int) -> str:
        """A column by its name, and a latent by its nearest columns, as in a search's steps."""
        tree = change.before
        if node < tree.columns:
            return model.columns[node].name if node >= 0 else ""
        latents = [node, *(far for _, far in tree.beyond(node, node))]
        near = [n for latent in latents for n in tree.neighbours[latent] if n < tree.columns]
        return f"[{', '.join(map(place, near[:2]))}]"

    details = []
    for move in change.moves:
        words = "over {1}" if move.first == move.second >= 0 else wording(move)
        details.append(words.format(*map(place, move[1:])))
    action = change.moves[0].operator.name.lower().replace("_", " ")
    detail = "; ".join(details) + ", for a theme" * change.forced
    return _step(action, detail, change.after.bic, change.after.tree)


def _record(source: Source, tree: Tree, steps: list[LoggedStep], converged: bool) -> Record:
    """What the old record says of the search is kept only if it is about the same rows."""
    effect = source.design_effect
    total, given = log_likelihood(tree, source.rows) * effect, source.model.record
    seed = given.seed if given else 0
    old = source.own_record or Record(round(source.rows.total * effect, 6), total, converged, seed)
    earlier = old.steps or (_step("start", "the given model", source.fit.bic, source.fit.tree),)
    last = _step("refit", "all tables", bic(total, tree.n_parameters, old.rows, effect), tree)
    return dataclasses.replace(
        old,
        log_likelihood=total,
        converged=converged,
        parameters=None,
        steps=(*earlier, *steps, last),
        starts=None,
        starts_at_best=None,
        weight_kind=source.weight_kind,
        design_effect=effect,
        software=__version__,
    )
