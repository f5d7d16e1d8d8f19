"""BIF, the Bayesian Interchange Format, version 0.15."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from latentree.arrays import Floats
from latentree.errors import notify, quote_list
from latentree.model.exchange.names import as_network, bif_name, bif_state, respelled
from latentree.model.exchange.network import (
    MAX_NODES,
    ROUNDING,
    Network,
    Outline,
    Unusable,
    Variable,
    check_count,
    require,
    shortfall,
    sized,
)
from latentree.model.exchange.notes import note_text, read_note
from latentree.model.exchange.scanner import Scanner
from latentree.model.model import Model
from latentree.model.regularity import MAX_STATES

_NOTE = re.compile(r"// latentree = ([^\r\n]*)")
_TYPE = re.compile(r"type\s+discrete\s*\[\s*([0-9]{1,9})\s*\]")


def write_bif(model: Model) -> Iterator[str]:
    # pgmpy takes variables that differ only in case for one.
    rule = "BIF takes only plain ASCII names"
    variables, (own, *notes) = as_network(model, rule, bif_name, bif_state, str.lower)
    states = {variable.name: _two_or_more(variable.states) for variable in variables}
    yield "network latentree {"
    if own:
        yield f"  // latentree = {note_text(own)}"
    yield "}"
    for variable, note in zip(variables, notes, strict=True):
        written = states[variable.name]
        if written != variable.states:
            note["padding"] = written[1]
        yield f"variable {variable.name} {{"
        yield f"  type discrete [ {len(written)} ] {{ {', '.join(written)} }};"
        if len(note) > 1:
            yield f"  // latentree = {note_text(note)}"
        yield "}"
    for variable in variables:
        yield from _table_lines(variable, states)


def _two_or_more(states: tuple[str, ...]) -> tuple[str, ...]:
    """pyAgrum refuses a variable with one state, so it gets another that never occurs."""
    return states if len(states) > 1 else tuple(respelled([*states, "never"], str))


def _table_lines(variable: Variable, states: dict[str, tuple[str, ...]]) -> Iterator[str]:
    name, parent = variable.name, variable.parent
    heads = ["table"] if parent is None else [f"({state})" for state in states[parent]]
    table = np.pad(variable.table, [(0, len(heads) - len(variable.table)), (0, 0)], "edge")
    table = np.pad(table, [(0, 0), (0, len(states[name]) - table.shape[1])])
    yield f"probability ( {name if parent is None else f'{name} | {parent}'} ) {{"
    for head, row in zip(heads, table.tolist(), strict=True):
        yield f"  {head} {', '.join(map(repr, row))};"
    yield "}"


@dataclass
class _Block:
    """The entries of a `probability` block."""

    rows: dict[str | None, Floats] = field(default_factory=dict)  # None is the `default` row
    flat: Floats | None = None


def read_bif(content: bytes) -> Network:
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise Unusable("it is not UTF-8 text", "If it is BIF, save it as UTF-8.") from None
    scanner, outline, blocks = Scanner(text), Outline(), {}
    if scanner.accept("network"):
        scanner.words()
        scanner.expect("{")
        scanner.skip_properties()
        scanner.expect("}")
    while not scanner.done:
        if scanner.accept("variable"):
            _read_variable(scanner, outline)
        elif scanner.accept("probability"):
            name = _read_heading(scanner, outline)
            blocks[name] = _read_block(scanner, outline, name)
        else:
            raise scanner.lacks("'variable' or 'probability'")
    notes = []
    for found in _NOTE.finditer(text):
        notes.append(read_note(found[1]))
        check_count(len(notes), MAX_NODES + 1, "notes")
    return Network(outline.filled(_tables(outline, blocks)), notes)


def _read_variable(scanner: Scanner, outline: Outline) -> None:
    name = " ".join(scanner.words())
    scanner.expect("{")
    scanner.skip_properties()
    if not (declared := scanner.match(_TYPE)):
        raise scanner.lacks("'type discrete' and a number of states")
    size = int(declared[1])
    scanner.expect("{")
    phrases = scanner.phrases()
    scanner.expect("}")
    scanner.expect(";")
    scanner.skip_properties()
    scanner.expect("}")
    by_spaces = len(phrases) == 1 and size > 1
    states = phrases[0] if by_spaces else [" ".join(words) for words in phrases]
    require(len(states) == size, f"{quote_list([name])} lists {len(states)} states, not {size}")
    outline.declare(name, states)


def _read_heading(scanner: Scanner, outline: Outline) -> str:
    """`(child | parent, parent)`, or the older `(child parent parent)`."""
    scanner.expect("(")
    phrases = scanner.phrases() + (scanner.phrases() if scanner.accept("|") else [])
    scanner.expect(")")
    names: list[str] = []
    for words in phrases:
        whole = " ".join(words)
        names += [whole] if whole in outline.states else words
    outline.link(names[0], names[1:])
    return names[0]


def _read_block(scanner: Scanner, outline: Outline, name: str) -> _Block:
    block, twice = _Block(), f"the table of {quote_list([name])} gives a row twice"
    scanner.expect("{")
    scanner.skip_properties()
    while not scanner.accept("}"):
        if scanner.accept("table"):
            require(block.flat is None, twice)
            block.flat = outline.probabilities(name, scanner.numbers())
        else:
            state = _read_row_head(scanner)
            require(state not in block.rows, twice)
            block.rows[state] = outline.probabilities(name, scanner.numbers())
            check_count(len(block.rows), MAX_STATES + 1, "rows in a table")
        scanner.skip_properties()
    require(block.flat is None or not block.rows.keys() - {None}, twice)
    return block


def _read_row_head(scanner: Scanner) -> str | None:
    if scanner.accept("default"):
        return None
    if not scanner.accept("("):
        raise scanner.lacks("a row of probabilities or '}'")
    state = " ".join(scanner.words())
    scanner.expect(")")
    return state


def _tables(outline: Outline, blocks: dict[str, _Block]) -> dict[str, Floats]:
    tables, flat = {}, {}
    for name, (height, width) in outline.shapes().items():
        block, parent = blocks[name], outline.parents[name]
        if block.flat is not None:
            flat[name] = sized(name, block.flat, height * width).reshape(width, height).T
        else:
            heads = (None,) if parent is None else outline.states[parent]
            tables[name] = _stacked(name, block.rows, heads, width)
    return tables | _in_order(flat)


def _stacked(
    name: str, rows: dict[str | None, Floats], heads: tuple[str | None, ...], width: int
) -> Floats:
    table, known = f"the table of {quote_list([name])}", {None, *heads}
    strangers = [head for head in rows if head not in known]
    require(
        not strangers, f"{table} has a row for {quote_list(strangers)}, not a state of its parent"
    )
    absent = [] if None in rows else [head for head in heads if head not in rows]
    require(
        not absent, f"{table} has no row for {quote_list(absent)}" if rows else f"{table} is empty"
    )
    return np.array([sized(name, rows[head if head in rows else None], width) for head in heads])


def _in_order(standard: dict[str, Floats]) -> dict[str, Floats]:
    """Flat tables, in the order that makes their rows add up to 1.

    BIF has the parent's state vary fastest, but some writers list one row after another. A writer
    keeps to one order, so a table that fits both follows the rest of its file.
    """
    by_rows = {name: table.T.reshape(table.shape) for name, table in standard.items()}
    differing = [name for name in standard if not np.array_equal(standard[name], by_rows[name])]
    if not differing:
        return standard
    error, other = (max(shortfall(t[name]) for name in differing) for t in (standard, by_rows))
    # Rounding errors are of one size in either order, so ten times the error rules an order out.
    if other < ROUNDING and error >= min(ROUNDING, 10 * other + 1e-9):
        notify(
            "The flat tables add up to 1 only with each node's own state varying fastest, which "
            "is not BIF's usual order. They were read that way."
        )
        return by_rows
    if error < ROUNDING and other < min(ROUNDING, 10 * error + 1e-9):
        notify(
            f"The flat table of {quote_list(differing)} adds up to 1 in either order. It was read in "
            "BIF's order, with the parent's state varying fastest. To leave no doubt, write "
            "one '(state) p, p;' line for each state of the parent."
        )
    return standard
