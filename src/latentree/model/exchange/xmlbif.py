"""XMLBIF, version 0.3. In its tables a node's own state varies fastest."""

from collections.abc import Iterator
from html import escape
from itertools import count
from typing import NoReturn
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from latentree.errors import quote_list
from latentree.model.exchange.names import as_variables, printable
from latentree.model.exchange.network import Network
from latentree.model.exchange.notes import Note, model_note, note_text, read_note
from latentree.model.model import Model
from latentree.model.validation import FormatError, check_count, require

MAX_ELEMENTS = 2_000_000
_NOTE = "latentree = "


def write_xmlbif(model: Model) -> Iterator[str]:
    rule = "XMLBIF takes no control characters in names"
    variables = as_variables(model, rule, printable, printable)
    yield '<?xml version="1.0" encoding="UTF-8"?>'
    yield '<BIF VERSION="0.3">'
    yield "<NETWORK>"
    yield _element("NAME", "latentree")
    if own := model_note(model):
        yield _property(own)
    for variable in variables:
        yield '  <VARIABLE TYPE="nature">'
        yield "  " + _element("NAME", variable.name)
        yield from ("  " + _element("OUTCOME", state) for state in variable.states)
        if len(variable.note) > 1:
            yield "  " + _property(variable.note)
        yield "  </VARIABLE>"
    for variable in variables:
        yield "  <DEFINITION>"
        yield "  " + _element("FOR", variable.name)
        if variable.parent:
            yield "  " + _element("GIVEN", variable.parent.name)
        yield "  " + _element("TABLE", " ".join(map(repr, variable.table.ravel().tolist())))
        yield "  </DEFINITION>"
    yield "</NETWORK>"
    yield "</BIF>"


def _element(tag: str, text: str) -> str:
    return f"  <{tag}>{escape(text, quote=False)}</{tag}>"


def _property(note: Note) -> str:
    return _element("PROPERTY", _NOTE + note_text(note))


def read_xmlbif(content: bytes) -> Network:
    root = _parse(content)
    if root.tag != "BIF" or len(root.findall("NETWORK")) != 1:
        raise FormatError(
            "it is XML, but not XMLBIF", "Give a file with one <NETWORK> inside a <BIF> element."
        )
    network, numbers = Network(), {}
    for variable in root.iterfind("NETWORK/VARIABLE"):
        name = _only_text(variable, "NAME")
        if variable.get("TYPE", "nature") in ("decision", "utility"):
            raise FormatError(
                f"{quote_list([name])} is a {variable.get('TYPE')} node",
                "Give a network of chance nodes only.",
            )
        network.declare(name, _texts(variable, "OUTCOME"))
    for definition in root.iterfind("NETWORK/DEFINITION"):
        name = _only_text(definition, "FOR")
        network.link(name, _texts(definition, "GIVEN"))
        numbers[name] = network.probabilities(name, _only_text(definition, "TABLE"))
    network.connect()
    for name, own in network.variables.items():
        own.table = own.check_size(numbers[name], own.height).reshape(own.height, -1)
    texts = [text for text in _texts(root, ".//PROPERTY") if text.startswith(_NOTE)]
    network.notes = [read_note(text.removeprefix(_NOTE)) for text in texts]
    return network


def _texts(element: Element, path: str) -> list[str]:
    return ["".join(child.itertext()).strip() for child in element.iterfind(path)]


def _only_text(element: Element, tag: str) -> str:
    texts = _texts(element, tag)
    require(len(texts) == 1, f"a <{element.tag}> has {len(texts)} <{tag}> elements, not 1")
    return texts[0]


def _parse(content: bytes) -> Element:
    """ElementTree's own parser has no way to refuse entities, so this drives expat itself."""
    builder, parser, elements = TreeBuilder(), expat.ParserCreate(), count(1)

    def start(tag: str, attributes: dict[str, str]) -> None:
        check_count(next(elements), MAX_ELEMENTS, "XML elements")
        builder.start(tag, attributes)

    parser.buffer_text = True
    parser.specified_attributes = True  # a DTD's default would be copied into every element
    parser.StartElementHandler = start
    parser.EndElementHandler = builder.end
    parser.CharacterDataHandler = builder.data
    parser.EntityDeclHandler = parser.SkippedEntityHandler = _refuse_entity
    try:
        parser.Parse(content, True)
    except (expat.ExpatError, LookupError, ValueError) as error:  # the last two: its encoding
        raise FormatError(f"it is damaged, cut short or not XML ({error})") from None
    return builder.close()


def _refuse_entity(name: str, *_: object) -> NoReturn:
    raise FormatError(
        f"it has the XML entity {quote_list([name])}",
        "Write out the text that each entity stands for.",
    )
