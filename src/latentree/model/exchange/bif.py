"""BIF, the Bayesian Interchange Format, version 0.15."""

import re
from collections.abc import Iterator

import numpy as np

from latentree.arrays import Floats
from latentree.errors import notify, quote_list
from latentree.model.exchange.names import as_variables, bif_name, bif_state, respell
from latentree.model.exchange.network import Network, Variable
from latentree.model.exchange.notes import model_note, note_text, read_note
from latentree.model.exchange.scanner import Scanner
from latentree.model.model import Model
from latentree.model.regularity import MAX_STATES
from latentree.model.validation import (
    MAX_NODES,
    ROUNDING,
    FormatError,
    check_count,
    require,
    row_sum_error,
)

_NOTE = re.compile(r"// latentree = ([^\r\n]*)")
_TYPE = re.compile(r"type\s+discrete\s*\[\s*([0-9]{1,9})\s*\]")

_Rows = dict[str | None, Floats]  # by the parent's state; None is the `default` row


def write_bif(model: Model) -> Iterator[str]:
    # pgmpy takes variables that differ only in case for one.
    rule = "BIF takes only plain ASCII names"
    variables = as_variables(model, rule, bif_name, bif_state, str.lower)
    yield "network latentree {"
    if own := model_note(model):
        yield f"  // latentree = {note_text(own)}"
    yield "}"
    for variable in variables:
        if len(variable.states) == 1:
            _add_padding(variable)
        yield f"variable {variable.name} {{"
        yield f"  type discrete [ {len(variable.states)} ] {{ {', '.join(variable.states)} }};"
        if len(variable.note) > 1:
            yield f"  // latentree = {note_text(variable.note)}"
        yield "}"
    for variable in variables:
        name, parent = variable.name, variable.parent
        heads = [f"({state})" for state in parent.states] if parent else ["table"]
        yield f"probability ( {f'{name} | {parent.name}' if parent else name} ) {{"
        for head, row in zip(heads, variable.table.tolist(), strict=True):
            yield f"  {head} {', '.join(map(repr, row))};"
        yield "}"


def _add_padding(variable: Variable) -> None:
    """pyAgrum refuses a variable with one state, so it gets another that never occurs."""
    variable.states = tuple(respell([*variable.states, "never"], str))
    variable.note["padding"] = variable.states[1]
    variable.table = np.pad(variable.table, [(0, 0), (0, 1)])
    for child in variable.children:
        child.table = child.table.repeat(2, axis=0)


def read_bif(content: bytes) -> Network:
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise FormatError("it is not UTF-8 text", "If it is BIF, save it as UTF-8.") from None
    scanner, network, blocks = Scanner(text), Network(), {}
    if scanner.accept("network"):
        scanner.words()
        scanner.expect("{")
        scanner.skip_properties()
        scanner.expect("}")
    while not scanner.done:
        if scanner.accept("variable"):
            _read_variable(scanner, network)
        elif scanner.accept("probability"):
            name = _read_heading(scanner, network)
            blocks[name] = _read_block(scanner, network, name)
        else:
            raise scanner.syntax_error("'variable' or 'probability'")
    for found in _NOTE.finditer(text):
        network.notes.append(read_note(found[1]))
        check_count(len(network.notes), MAX_NODES + 1, "notes")
    network.connect()
    flat = {}
    for name, variable in network.variables.items():
        if isinstance(block := blocks[name], dict):
            variable.table = _stack_rows(variable, block)
        else:
            flat[name] = variable.check_size(block, variable.height).reshape(-1, variable.height).T
    for name, table in _choose_order(flat).items():
        network.variables[name].table = table
    return network


def _read_variable(scanner: Scanner, network: Network) -> None:
    name = " ".join(scanner.words())
    scanner.expect("{")
    scanner.skip_properties()
    if not (found := scanner.match(_TYPE)):
        raise scanner.syntax_error("'type discrete' and a number of states")
    size = int(found[1])
    scanner.expect("{")
    phrases = scanner.phrases()
    scanner.expect("}")
    scanner.expect(";")
    scanner.skip_properties()
    scanner.expect("}")
    by_spaces = len(phrases) == 1 and size > 1
    states = phrases[0] if by_spaces else [" ".join(words) for words in phrases]
    require(len(states) == size, f"{quote_list([name])} lists {len(states)} states, not {size}")
    network.declare(name, states)


def _read_heading(scanner: Scanner, network: Network) -> str:
    """`(child | parent, parent)`, or the older `(child parent parent)`."""
    scanner.expect("(")
    phrases = scanner.phrases() + (scanner.phrases() if scanner.accept("|") else [])
    scanner.expect(")")
    names: list[str] = []
    for words in phrases:
        whole = " ".join(words)
        names += [whole] if whole in network.variables else words
    network.link(names[0], names[1:])
    return names[0]


def _read_block(scanner: Scanner, network: Network, name: str) -> Floats | _Rows:
    """The flat table of a `probability` block, or else its rows."""
    rows: _Rows = {}
    flat, twice = None, f"the table of {quote_list([name])} gives a row twice"
    scanner.expect("{")
    scanner.skip_properties()
    while not scanner.accept("}"):
        if scanner.accept("table"):
            require(flat is None, twice)
            flat = network.probabilities(name, scanner.numbers())
        else:
            state = _read_row_head(scanner)
            require(state not in rows, twice)
            rows[state] = network.probabilities(name, scanner.numbers())
            check_count(len(rows), MAX_STATES + 1, "rows in a table")
        scanner.skip_properties()
    require(flat is None or not rows.keys() - {None}, twice)
    return rows if flat is None else flat


def _read_row_head(scanner: Scanner) -> str | None:
    if scanner.accept("default"):
        return None
    if not scanner.accept("("):
        raise scanner.syntax_error("a row of probabilities or '}'")
    state = " ".join(scanner.words())
    scanner.expect(")")
    return state


def _stack_rows(variable: Variable, rows: _Rows) -> Floats:
    heads = variable.parent.states if variable.parent else (None,)
    table, known = f"the table of {quote_list([variable.name])}", {None, *heads}
    if unknown := [head for head in rows if head not in known]:
        raise FormatError(f"{table} has a row for {quote_list(unknown)}, not a state of its parent")
    require(rows, f"{table} is empty")
    absent = [head for head in heads if head not in rows]
    require(None in rows or not absent, f"{table} has no row for {quote_list(absent)}")
    return np.array([variable.check_size(rows[h if h in rows else None], 1) for h in heads])


def _choose_order(standard: dict[str, Floats]) -> dict[str, Floats]:
    """Flat tables, in the order that makes their rows add up to 1.

    BIF has the parent's state vary fastest, but some writers list one row after another. A writer
    keeps to one order, so a table that fits both follows the rest of its file.
    """
    by_rows = {name: table.T.reshape(table.shape) for name, table in standard.items()}
    differing = [name for name in standard if not np.array_equal(standard[name], by_rows[name])]
    if not differing:
        return standard
    error, other = (max(row_sum_error(t[name]) for name in differing) for t in (standard, by_rows))
    # Rounding errors are of one size in either order, so ten times the error rules an order out.
    if other < ROUNDING and error >= min(ROUNDING, 10 * other + 1e-9):
        notify(
            "The flat tables add up to 1 only with each node's own state varying fastest, which "
            "is not BIF's usual order. They were read that way.",
            code="bif_tables_by_row",
        )
        return by_rows
    if error < ROUNDING and other < min(ROUNDING, 10 * error + 1e-9):
        notify(
            f"The flat table of {quote_list(differing)} adds up to 1 in either order. It was read "
            "in BIF's order, with the parent's state varying fastest. To leave no doubt, write "
            "one '(state) p, p;' line for each state of the parent.",
            code="bif_table_order",
        )
    return standard
