"""A model as plain text."""

import textwrap
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import pandas as pd
from rich.cells import cell_len

from latentree.analysis.associations import associations
from latentree.analysis.descriptions import describe_latent, describe_states, described, shown_name
from latentree.analysis.marks import Levels, family_name, levels, pouches, scale_ends
from latentree.analysis.ranking import most_telling_first
from latentree.analysis.regression.estimates import text_tables
from latentree.analysis.themes import node_themes, shown_themes, theme_title
from latentree.analysis.topics import has_many_topics, is_like_words, outline, topics
from latentree.data.labels import Labels
from latentree.errors import count_noun
from latentree.model.information import edge_information, strongest_first
from latentree.model.model import Model, Record
from latentree.text import sharing, shortened, shortened_apart

LINE = 100  # states that do not fit this width go below
MAX_ANSWER_WIDTH = 24
TOPIC_LEVELS = 2
MAX_NAME_WIDTH, MAX_KEY_WIDTH, MAX_LABEL_WIDTH = 40, 16, 48
PATTERN_FIGURES = "g_squared", "chi_squared", "residual_df"  # measurements have none


def summary(model: Model) -> str:
    lines = list(_classes(model) if model.is_classes else _tree(model))
    lines += _stems(model)
    for heading, rows in text_tables(model):
        columns = (printable_texts(own, 2 * MAX_NAME_WIDTH) for own in zip(*rows, strict=True))
        cells = [list(row) for row in zip(*columns, strict=True)]
        lines += ["", printable_text(heading, LINE)]
        lines += align_columns(cells, "<" + ">" * (len(rows[0]) - 1))
    return "\n".join(line.rstrip() for line in lines)


# Two blocks, each within a line: the heading, the column of the fit table, and its format.
_FIT_BLOCKS = (
    (
        ("Log-likelihood", "log_likelihood", ".3f"),
        ("Parameters", "parameters", "d"),
        ("AIC", "aic", ".2f"),
        ("BIC", "bic", ".2f"),
        ("Adjusted BIC", "adjusted_bic", ".2f"),
        ("CAIC", "caic", ".2f"),
    ),
    (
        ("G-squared", "g_squared", ".2f"),
        ("Chi-squared", "chi_squared", ".2f"),
        ("Residual df", "residual_df", ".0f"),
        ("Entropy", "entropy", ".3f"),
        ("Smallest class", "smallest_class", ".1%"),
        ("Bootstrap p", "bootstrap_p", ".3f"),
    ),
)


def fit_table(fits: pd.DataFrame, models: Sequence[Model], chosen: Model) -> str:
    """Latent class models side by side. `fits` has a row for each."""
    best = min(models, key=lambda model: model.bic)
    marks, starts = [""], ["Starts at best"]
    for model in models:
        assert model.record is not None
        own = ["lowest BIC"] * (model is best and len(models) > 1)
        own += ["chosen"] * (model is chosen and model is not best)
        marks.append(", ".join(own + ["cut short"] * bool(model.record.cut_short)))
        starts.append(f"{model.record.starts_at_best} of {model.record.starts}")
    lines = []
    for block, last, side in zip(_FIT_BLOCKS, (marks, starts), "<>", strict=True):
        columns = [
            [heading, *(_format_number(value, style) for value in fits[name])]
            for heading, name, style in (("Classes", "classes", "d"), *block)
            if name in fits and (name not in PATTERN_FIGURES or fits[name].notna().any())
        ]
        rows = [list(row) for row in zip(*columns, last, strict=True)]
        lines += [*align_columns(rows, ">" * len(columns) + side), ""]
    lines.append("Entropy is 1 - H / (N ln K), where H is the entropy of the rows' posteriors.")
    return "\n".join(line.rstrip() for line in lines)


def _format_number(value: float, style: str) -> str:
    return "-" if pd.isna(value) else format(value, style if abs(value) < 1e9 else ".2e")


def step_table(model: Model) -> str:
    """The search's steps, each with the fall in BIC that it brought."""
    steps = model.record.steps if model.record else ()
    rows = [["Step", "BIC", "Gain", "Parameters", "Latents", "Move"]]
    for number, step in enumerate(steps):
        gain = f"{steps[number - 1].bic - step.bic:.2f}" if number else ""
        counts = map(str, (step.parameters, step.latents))
        move = printable_text(f"{step.action}: {step.detail}", 2 * LINE)
        rows.append([str(number), f"{step.bic:.2f}", gain, *counts, move])
    return "\n".join(line.rstrip() for line in align_columns(rows, ">>>>><"))


def row_count(rows: float) -> str:
    whole = round(rows)
    return count_noun(whole, "row") if abs(rows - whole) < 0.005 else f"{rows:,.2f} rows"


def printable_text(text: str, width: int = MAX_NAME_WIDTH) -> str:
    """Users' text on one line, with nothing that a terminal would act on."""
    return shortened(_printable(text), width, cell_len)


def printable_texts(texts: Iterable[str], width: int = MAX_NAME_WIDTH) -> list[str]:
    """Those that differ still do."""
    return shortened_apart(map(_printable, texts), width, cell_len)


def _printable(text: str) -> str:
    return "".join(character if character.isprintable() else " " for character in text)


def column_texts(labels: Labels, names: Iterable[str]) -> list[str]:
    """Each column's label, after the name that commands know it by."""
    own = list(names)
    keys = printable_texts(map(labels.key, own), MAX_KEY_WIDTH)
    texts = printable_texts((labels[name] for name in own), MAX_LABEL_WIDTH)
    return [f"{key}: {text}" if key else text for key, text in zip(keys, texts, strict=True)]


def _names(model: Model, columns: Iterable[int]) -> list[str]:
    return column_texts(model.labels, (model.columns[node].name for node in columns))


def _wrapped(text: str, indent: str, hanging: int = 2) -> Iterator[str]:
    width = max(LINE - len(indent), 40)
    for line in textwrap.wrap(_printable(text), width, subsequent_indent=" " * hanging):
        yield indent + line


def _stems(model: Model) -> Iterator[str]:
    """What the labels of a grid's questions leave out."""
    labels = model.labels
    stems = {own.name: labels.stems[own.name] for own in model.columns if own.name in labels.stems}
    for names in sharing(stems):
        stem = printable_text(stems[names[0]], 2 * LINE)
        yield from _wrapped(f'{_listed([labels[n] for n in names], 3)}: asked as "{stem}".', "  ")


def _descriptions(model: Model, latent: int, indent: str) -> Iterator[str]:
    for state, text in zip(model.nodes[latent].states, describe_states(model, latent), strict=True):
        if text:
            yield from _wrapped(described(state, text), indent, 4)


def align_columns(rows: list[list[str]], sides: str) -> Iterator[str]:
    widths = [max(cell_len(row[place]) for row in rows) for place in range(len(sides))]
    for row in rows:
        gaps = [" " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)]
        yield "  ".join(
            cell + gap if side == "<" else gap + cell
            for cell, gap, side in zip(row, gaps, sides, strict=True)
        )


def _heading(model: Model, title: str) -> Iterator[str]:
    record = model.record
    rows = f"{row_count(record.rows)}, " if record else ""
    yield f"{title}: {rows}{count_noun(len(model.columns), 'column')}"
    parameters = count_noun(model.n_parameters, "parameter")
    if record is None:
        yield parameters
        return
    yield f"Log-likelihood {record.log_likelihood:.2f}, {parameters}"
    if design := design_text(record):
        yield design
    yield f"BIC {model.bic:.2f}{_comparison(model, record)}"
    if record.cut_short:
        job = "fit" if record.searched or record.edits else "search"
        yield f"The {job} was cut short by {record.cut_short}: this is the best model so far."
    if record.edits:
        yield f"It was shaped by hand, in {count_noun(record.edits, 'edit')}."
    yield from _searched(model, record)


def _searched(model: Model, record: Record) -> Iterator[str]:
    """How a given shape compares with the tree that the search finds."""
    if (found := record.searched) is None:
        return
    if found.same:
        yield "The shape is your own, and the search finds the same one."
        return
    lead, stopped = found.bic - model.bic, ", cut short," * bool(found.cut_short)
    verdict = f"{'better' if lead > 0 else 'worse'} by {abs(lead):.2f}"
    yield (
        f"The shape is your own. The search{stopped} finds the tree below, with BIC "
        f"{found.bic:.2f}, so yours is {verdict}."
    )
    yield from (f"  {printable_text(line, 2 * LINE)}" for line in found.shape.split("\n"))


def design_text(record: Record) -> str:
    """Empty where the fit had no design."""
    parts = ["sampling weights"] * (record.weight_kind == "sampling")
    parts += [f"{record.strata:,} strata"] if record.strata else []
    parts += [f"{record.psus:,} PSUs"] if record.psus else []
    if record.design_effect == 1 and not record.strata and not record.psus:
        return ""
    effect, rows = record.design_effect, round(record.rows / record.design_effect)
    named = f" ({', '.join(parts)})" if parts else ""
    return f"Design effect {effect:.2f}{named}: BIC counts {rows:,} effective rows"


def _comparison(model: Model, record: Record) -> str:
    if record.best_classes is None or record.best_classes_bic is None:
        return " (lower is better)"
    against = f", against {record.best_classes_bic:.2f} for"
    classes = count_noun(record.best_classes, "class")
    if record.brief_classes:
        return (
            f"{against} {classes} from a brief search. Lower is better.\n"
            "`latentree classes` searches latent classes in full, and may do better."
        )
    return f"{against} the best latent class model ({classes}). Lower is better."


def _tree(model: Model) -> Iterator[str]:
    tree = model.tree
    real = [latent for latent in tree.latents if tree.states[latent] > 1]
    yield from _heading(model, f"Latent tree with {count_noun(len(real), 'latent')}")
    if has_many_topics(model) and is_like_words(model):
        yield from _topics(model)
        return
    themes = shown_themes(model)
    if not themes:
        yield from _branch(model, set(tree.order), "")
    theme_of = node_themes(tree, themes) if themes else {}
    for theme in sorted(set(themes)):
        title = printable_text(theme_title(theme, model.theme_names), LINE - 20)
        yield from ("", f"{title} ({count_noun(themes.count(theme), 'column')})")
        nodes = {node for node, own in theme_of.items() if own == theme}
        yield from list(_branch(model, nodes, "  "))[1:]
    if real:
        yield ""
        if themes and not model.themes:
            yield "Themes are a first cut at the weakest links. `latentree steer` can change them."
        if sum(tree.parent[node] not in real for node in real) > 1:
            yield (
                "Trees drawn apart are taken as independent of each other"
                f"{', unless they share bits' * bool(themes)}."
            )
        yield "Each latent divides the rows its own way. Bits show how much a column tells of it."
        linked = [node for node in range(tree.columns) if tree.parent[node] in real]
        ordered = _ordered(model, linked)
        if len(ordered) < len(linked):
            yield "Under each state is the answer that marks it most, with the share who give it."
        if ordered:
            yield (
                "Ordered and numeric columns show each state's mean, and whether that is high or "
                "low."
            )
        yield from _scale_ends(model, ordered)


def _topics(model: Model) -> Iterator[str]:
    yield ""
    for topic, level, _ in outline(topics(model)):
        if level <= TOPIC_LEVELS:
            words = ", ".join(model.labels[name] for name in topic.title)
            more = f" (+{topic.count:,})" * (level == TOPIC_LEVELS and topic.count > 0)
            line = printable_text(f"{topic.latent} {topic.size:.1%}: {words}", LINE - 12)
            yield "  " * (level - 1) + line + more
    yield ""
    yield "Each latent is a topic, shown with its share of the rows and its most telling columns."
    yield "In brackets is the number of narrower topics beneath it. The report has them all."


def _ordered(model: Model, columns: Sequence[int]) -> dict[int, Levels]:
    return {n: own for n in columns if (own := levels(model, model.tree.parent[n], n))}


def _scale_ends(model: Model, ordered: dict[int, Levels]) -> Iterator[str]:
    named = ((model.labels[model.columns[node].name], own) for node, own in ordered.items())
    for ends, names in scale_ends(named).items():
        first, last = map(printable_text, ends)
        line = f'{_listed(names, 4)}: from "{first}" to "{last}".'
        yield from textwrap.wrap(line, LINE, initial_indent="  ", subsequent_indent="    ")


def _listed(names: Sequence[str], most: int) -> str:
    shown = printable_texts(names[:most]) + [f"{len(names) - most} more"] * (len(names) > most)
    return " and ".join(filter(None, (", ".join(shown[:-1]), shown[-1])))


def _pouch_lines(model: Model, latent: int, indent: str, noun: str) -> Iterator[str]:
    texts = [
        f"Pouch: {_listed([model.labels[model.columns[n].name] for n in pouch], 40)} go together "
        f"even within a {noun}."
        for pouch in pouches(model.tree, latent)
    ]
    for first, second, measure, values in associations(model, latent):
        figures = ", ".join(_format_number(value, "z.2f") for value in values)
        pair = _listed([model.labels[first], model.labels[second]], 2)
        texts.append(f"Direct effect: {pair}, {measure} by {noun} {figures}.")
    for text in texts:
        yield from _wrapped(text, indent)


def _branch(model: Model, nodes: set[int], margin: str) -> Iterator[str]:
    """These nodes of the tree, with an empty line before each part."""
    tree = model.tree
    real = {node for node in nodes if node >= tree.columns and tree.states[node] > 1}
    for top in sorted(node for node in real if tree.parent[node] not in real):
        yield ""
        pending = [(top, margin, margin)]
        while pending:
            latent, lead, indent = pending.pop()
            below = [node for node in tree.children[latent] if node in real]
            if latent != top:
                yield lead[:-3] + "│"
            columns = [node for node in most_telling_first(model, latent) if node in nodes]
            yield from _latent(model, latent, columns, lead, indent + ("│  " if below else "   "))
            for place, node in enumerate(reversed(below)):
                corner, rail = ("├─ ", "│  ") if place else ("└─ ", "   ")
                pending.append((node, indent + corner, indent + rail))
    for latent in sorted({tree.parent[node] for node in nodes if node < tree.columns} - real):
        loose = [node for node in strongest_first(tree, latent) if node in nodes]
        names = _names(model, loose)
        yield ""
        if tree.states[latent] == 1:
            name = printable_text(shown_name(model, latent))
            holder = f" ({name}, 1 state)" * bool(name)
            yield f"{margin}Unrelated to the other columns{holder}: {', '.join(names)}"
            yield from _pouch_lines(model, latent, margin + "  ", "state") if tree.joints else ()
        else:
            for name, node in zip(names, loose, strict=True):
                yield margin + name + _link(model, node)


def _link(model: Model, node: int) -> str:
    tree, above = model.tree, model.tree.parent[node]
    if node == tree.root or tree.states[above] == 1:
        return ""
    name = printable_text(model.nodes[above].name)
    return f"  (shares {edge_information(tree, node):.2f} bits with {name})"


def _latent(model: Model, latent: int, columns: list[int], lead: str, indent: str) -> Iterator[str]:
    tree = model.tree
    sizes = tree.marginal(latent)
    title = f"{lead}{printable_text(model.nodes[latent].name)}  {len(sizes)} states: "
    yield title + ", ".join(f"{size:.0%}" for size in sizes) + _link(model, latent)
    if description := describe_latent(model, latent, 90):
        yield from _wrapped(f"About {description}", indent)
    yield from _descriptions(model, latent, indent + "  " * bool(description))
    if not columns:
        return
    ordered, states = _ordered(model, columns), range(len(sizes))
    names = printable_texts(model.nodes[latent].states, MAX_ANSWER_WIDTH)
    rows = [["", "", *(f"state {name}" for name in names)]]
    for node, label in zip(columns, _names(model, columns), strict=True):
        own = ordered.get(node)
        cells = [_mean(own, state) for state in states] if own else _answers(model, node)
        rows.append([label, f"{edge_information(tree, node):.2f} bits", *cells])
    widths = [max(map(cell_len, cells)) + 2 for cells in zip(*rows, strict=True)]
    free = LINE + 2 - len(indent) - sum(widths[:2])
    splits = (np.array_split(np.arange(2, len(widths)), count + 1) for count in states)
    blocks = next(
        own for own in splits if all(len(n) == 1 or np.take(widths, n).sum() <= free for n in own)
    )
    for places in blocks:
        block = [[*row[:2], *(row[place] for place in places)] for row in rows]
        yield from (indent + line for line in align_columns(block, "<>" + "<" * len(places)))
    yield from _pouch_lines(model, latent, indent, "state")


def _mean(own: Levels, state: int) -> str:
    verdict = own.verdict(state)
    return own.text(own.means[state]) + f" {verdict}" * (verdict in ("high", "low"))


def _answers(model: Model, column: int) -> list[str]:
    """By state. A bin's name is never cut, since its numbers are all that it says."""
    own, table = model.columns[column], model.tree.tables[column]
    answers = printable_texts(own.states, LINE if own.cuts else MAX_ANSWER_WIDTH)
    marks = (table - model.tree.marginal(column)).argmax(axis=1)
    return [f"{answers[mark]} ({table[state, mark]:.0%})" for state, mark in enumerate(marks)]


def _classes(model: Model) -> Iterator[str]:
    tree, states = model.tree, model.latents[0].states
    yield from _heading(model, f"Latent class model with {count_noun(len(states), 'class')}")
    yield ""
    rows = [
        ["Class", "", *printable_texts(states), ""],
        ["Size", "", *(f"{size:.3f}" for size in tree.marginal(tree.root)), ""],
    ]
    ordered = _ordered(model, range(tree.columns))
    nodes = most_telling_first(model, tree.root)
    for node, label in zip(nodes, _names(model, nodes), strict=True):
        column, lines, steps = model.columns[node], [], 0
        if own := ordered.get(node):
            steps = own.steps if column.measure or tree.family(node).ordered_steps else 0
            for name, values in (("mean", own.means), ("SD", own.deviations)):
                lines.append([name, *(own.text(value, 1) for value in values)])
        answers = printable_texts(column.states)
        for answer, shares in list(zip(answers, tree.tables[node].T, strict=True))[steps:]:
            lines.append([answer, *(f"{share:.3f}" for share in shares)])
        family = family_name(model, node) if steps else ""
        rows.append([label, *lines[0], family])
        rows += [["", *line, ""] for line in lines[1:]]
    yield from align_columns(rows, "<<" + ">" * len(states) + "<")
    yield ""
    if words := list(_descriptions(model, tree.root, "")):
        yield from (*words, "")
    yield from _pouch_lines(model, tree.root, "", "class")
    if not ordered:
        yield "Each figure is an answer's probability in a class. The strongest column comes first."
        return
    others = len(rows) > 2 + 2 * len(ordered)
    yield "The strongest column comes first." + " An answer's figure is its probability." * others
    yield "Means and standard deviations are in each column's own units."
    yield from _scale_ends(model, ordered)
