"""A tree's shape without its tables: DOT for Graphviz, and Newick for phylogeny viewers."""

from collections.abc import Iterator

from latentree.model.exchange.names import printable, report_changes, respelled
from latentree.model.information import edge_distance, edge_information
from latentree.model.model import Model

THINNEST, WIDEST = 0.5, 6.0  # points


def write_dot(model: Model) -> Iterator[str]:
    tree, names = model.tree, _names(model, "DOT")
    bits = {node: edge_information(tree, node) for node in tree.order[1:]}
    strongest = max(*bits.values(), 1e-9)
    yield "digraph latentree {"
    yield "  rankdir=LR;"
    yield "  edge [arrowhead=none];"
    for node in tree.order:
        # Graphviz reads both backslash escapes and HTML entities in a quoted label.
        label = names[node].replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;")
        if node < tree.columns:
            yield f'  n{node} [label="{label}", shape=box];'
        else:
            look = 'shape=ellipse, style=filled, fillcolor="#dbe9f6"'
            yield f'  n{node} [label="{label} ({tree.states[node]})", {look}];'
    for node, shared in bits.items():
        width = THINNEST + (WIDEST - THINNEST) * shared / strongest
        look = f'penwidth={width:.2f}, tooltip="{shared:.4f} bits"'
        dashes = ", style=dashed" if tree.states[tree.parent[node]] == 1 else ""
        yield f"  n{tree.parent[node]} -> n{node} [{look}{dashes}];"
    yield "}"


def write_newick(model: Model) -> Iterator[str]:
    tree, names = model.tree, _names(model, "Newick")
    parts = []
    pending: list[int | str] = [";", tree.root]  # nodes to open, and text that is ready
    while pending:
        item = pending.pop()
        if isinstance(item, str):
            parts.append(item)
            continue
        label = "'" + names[item].replace("'", "''") + "'"
        pending.append(label if item == tree.root else f"{label}:{edge_distance(tree, item):.6f}")
        for place, child in enumerate(reversed(tree.children[item])):
            pending += ["," if place else ")", child]
        if tree.children[item]:
            pending.append("(")
    yield "".join(parts)


def _names(model: Model, form: str) -> list[str]:
    real = [node.name for node in model.nodes]
    names = respelled(real, printable)
    report_changes(f"{form} takes no control characters in names", real, names)
    return names
