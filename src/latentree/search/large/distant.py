"""Relocations across a wide tree, many at once. Regions see only the near ones."""

import numpy as np

from latentree.arrays import Floats
from latentree.model import pairs
from latentree.model.inference.beliefs import Beliefs
from latentree.runtime.threads import one_thread
from latentree.search.context import Context
from latentree.search.large.sharded import repair_and_refit
from latentree.search.moves import Move, Operator, is_still_legal
from latentree.search.scoring.candidates import MoveScorer
from latentree.search.steps import Trajectory


def relocate_distant(context: Context, best: Trajectory) -> Trajectory:
    """Take every relocation that gains by itself, as long as no two touch the same latent."""
    before = tree = best.fit.tree
    context.report("Looking for distant relocations", best.fit.bic)
    scorer = MoveScorer(tree, context, context.method, (len(best.steps),))
    with one_thread():
        options = _shortlist(scorer.beliefs, context)
    settings = context.settings
    touched: set[int] = set()
    taken = 0
    for move, merit, _, patch in sorted(scorer.score_all(options), key=lambda own: -own.merit):
        free = touched.isdisjoint(move[1:]) and is_still_legal(tree, move)
        if free and merit > settings.min_local_gain:
            tree = patch.apply(tree.reroot(move.site), patch.starts[0])
            touched.update(node for node in move[1:] if before.states[node] > 1)
            taken += 1
    del scorer
    if taken:
        fit = repair_and_refit(tree, context, best.fit.score)
        if fit.score > best.fit.score + settings.min_gain:
            return best.then("node relocation", f"of {taken} at once", fit)
    return best


def _net_information(beliefs: Beliefs, latents: list[int], context: Context) -> Floats:
    """What each latent's posterior tells of each column and latent, less the edge's cost."""
    tree, rows = beliefs.tree, context.rows
    sizes = [tree.states[latent] for latent in latents]
    soft = np.hstack([beliefs.posterior(latent)[:, : tree.states[latent]] for latent in latents])

    def of_band(band: range) -> Floats:
        states = rows.states[band.start : band.stop]
        return pairs.dependences(pairs.two_way(rows, soft, band), sizes, states)

    known = context.workers.map(of_band, pairs.bands(rows.states))
    known.append(pairs.dependences((soft.T * rows.weights) @ soft, sizes, sizes))
    freedom = np.outer(np.subtract(sizes, 1), np.subtract([*rows.states, *sizes], 1))
    net: Floats = np.hstack(known) - freedom * (rows.bic_penalty - 0.5)
    return net


def _shortlist(beliefs: Beliefs, context: Context) -> list[Move]:
    tree = beliefs.tree
    latents = [latent for latent in tree.latents if tree.states[latent] > 1]
    if not latents or context.workers.stopped:
        return []
    known = _net_information(beliefs, latents, context)
    place = {node: number for number, node in enumerate([*range(tree.columns), *latents])}
    options = []
    for site, around in tree.neighbours.items():
        for node in (node for node in around if node in place):
            own = known[:, place[node]].copy()
            present = own[place[site] - tree.columns] if site in place else 0.0
            if node >= tree.columns:  # not into its own branch
                own[~np.isin(latents, [site, *(to for _, to in tree.beyond(site, node))])] = -np.inf
            for best in np.argsort(-own, kind="stable")[: context.settings.targets + 1].tolist():
                target = latents[best]
                distant = site not in place or target not in (site, *around)
                if distant and own[best] > context.settings.relocation_share * max(present, 0):
                    options.append(Move(Operator.NODE_RELOCATION, site, node, target))
    return options
