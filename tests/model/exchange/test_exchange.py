import dataclasses
import itertools
import re
import warnings
from contextlib import nullcontext
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import latentree as lt
from latentree.data.columns import Column
from latentree.data.measures import Measure
from latentree.model import exchange
from latentree.model.exchange import export_model, notes, open_model, xmlbif
from latentree.model.exchange.names import bif_name, bif_state, respell
from latentree.model.model import Latent, Model
from latentree.model.storage import save_model
from latentree.model.tree import NO_PARENT, Tree

AWKWARD = [
    *("<script>", "=1+1", "$x$", 'say "no"', "it's", "a\\n\\", "a, b", "(x) [y] {z}", "a;b:c"),
    *(
        "bell\x07",
        "two\nlines",
        "年齢",
        "性別",
        "größe",
        "R&amp;D",
        "// c /* d",
        "]]>",
        "1.5",
        "-1",
    ),
    *("table", "variable", "vegetable1", "defaulted", "Age", "age", "a b", "a_b", "a_b_2"),
]

BIF = """network small {
}
variable Y { type discrete [ 2 ] { low, high }; }
variable a { type discrete [ 3 ] { p, q, r }; }
variable b { type discrete [ 2 ] { no, yes }; }
probability ( Y ) { table 0.4, 0.6; }
probability ( a | Y ) { (low) 0.7, 0.2, 0.1; (high) 0.1, 0.3, 0.6; }
probability ( b | Y ) { (low) 0.9, 0.1; (high) 0.25, 0.75; }
"""
ROWS_OF_A = "(low) 0.7, 0.2, 0.1; (high) 0.1, 0.3, 0.6;"
ROWS_OF_B = "(low) 0.9, 0.1; (high) 0.25, 0.75;"
FLAT = BIF.replace(ROWS_OF_A, "table 0.7 0.1 0.2 0.3 0.1 0.6;")
TABLES = {
    "Y": [[0.4, 0.6]],
    "a": [[0.7, 0.2, 0.1], [0.1, 0.3, 0.6]],
    "b": [[0.9, 0.1], [0.25, 0.75]],
}
XML = """<?xml version="1.0"?>
<!DOCTYPE BIF [
  <!ELEMENT BIF ( NETWORK )*>
  <!ATTLIST VARIABLE TYPE (nature|decision|utility) "nature">
]>
<BIF VERSION="0.3"><NETWORK><NAME>small</NAME><!-- a comment -->
<VARIABLE><NAME> Y </NAME><OUTCOME>low</OUTCOME><OUTCOME>high</OUTCOME></VARIABLE>
<VARIABLE><NAME>a</NAME><OUTCOME>p</OUTCOME><OUTCOME>q</OUTCOME><OUTCOME>r</OUTCOME></VARIABLE>
<VARIABLE><NAME>b</NAME><OUTCOME>no</OUTCOME><OUTCOME>yes</OUTCOME><PROPERTY/></VARIABLE>
<DEFINITION><FOR>Y</FOR><TABLE>0.4 0.6</TABLE></DEFINITION>
<DEFINITION><FOR>a</FOR><GIVEN>Y</GIVEN><TABLE>0.7 0.2 0.1 <!-- c --> .1 .3 .6</TABLE></DEFINITION>
<DEFINITION><FOR>b</FOR><GIVEN>Y</GIVEN><TABLE>0.9 0.1 0.25 0.75</TABLE></DEFINITION>
</NETWORK></BIF>"""


@pytest.fixture
def opened(tmp_path):
    def read(content, name="model.bif"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return open_model(tmp_path / name)

    return read


@pytest.fixture
def exported(tmp_path):
    def write(model, ending):
        export_model(model, tmp_path / f"out{ending}")
        return tmp_path / f"out{ending}"

    return write


@pytest.fixture(scope="module")
def pgmpy():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        import pgmpy.inference
        import pgmpy.readwrite
    return pgmpy


def build(columns, latents, parents):
    """A model with random tables. `parents` gives each node's parent by number."""
    rng, nodes = np.random.default_rng(0), (*columns, *latents)
    tables = {
        place: rng.dirichlet(
            np.ones(len(node.states)), 1 if above == NO_PARENT else len(nodes[above].states)
        )
        for place, (node, above) in enumerate(zip(nodes, parents, strict=True))
    }
    return Model(
        Tree(len(columns), dict(enumerate(parents)), tables), nodes[: len(columns)], latents
    )


def awkward_model():
    """Three latents, the root with one state, and a column with one state."""
    states = itertools.cycle(AWKWARD)
    columns = [Column(name, tuple(itertools.islice(states, 3))) for name in AWKWARD]
    columns.append(Column("constant", ("never",)))
    latents = (Latent("Y'1", ("1", "2", "3")), Latent("<Y2>", ("é", "e")), Latent("Y3", ("1",)))
    first = len(columns)
    parents = [first + place % 3 for place in range(first)] + [first + 2, first, NO_PARENT]
    return build(columns, latents, parents)


def network(links):
    """BIF for binary nodes, from {node: parents}, and its tables."""
    rng, text, tables = np.random.default_rng(1), "", {}
    for name in links:
        text += f"variable {name} {{ type discrete [2] {{ no, yes }}; }}\n"
    for name, parents in links.items():
        tables[name] = rng.dirichlet([1, 1], 2 if parents else 1).tolist()
        heads = ["(no)", "(yes)"] if parents else ["table"]
        rows = " ".join(f"{h} {p} {q};" for h, (p, q) in zip(heads, tables[name], strict=True))
        text += f"probability ({name} {parents and '| ' + ', '.join(parents)}) {{ {rows} }}\n"
    return text, tables


def tables_of(model):
    return {node.name: model.tree.tables[n].tolist() for n, node in enumerate(model.nodes)}


def assert_same(model, other):
    assert (other.columns, other.latents) == (model.columns, model.latents)
    assert other.tree.parent == model.tree.parent
    assert tables_of(other) == tables_of(model)


@pytest.mark.parametrize(("name", "peer"), [("peer_model", "EAST"), ("peer_model_bi", "BI")])
def test_the_java_tools_files_score_their_recorded_likelihoods(shared, name, peer):
    model = open_model(shared / f"data/trees/{name}.bif")
    score = model.score_rows(lt.read_table(shared / "data/trees/hannover.csv")).sum()
    peers = pd.read_csv(shared / "reference/latent_tree_peers.csv")
    recorded = peers[(peers.dataset == "hannover") & (peers.peer == peer)].iloc[-1]
    assert score == pytest.approx(recorded.train_ll, abs=0.005)
    assert model.tree.n_parameters == recorded.params


@pytest.mark.parametrize(
    "text",
    [
        BIF,
        "\ufeff" + BIF.replace("\n", " // variable c {\r\n"),
        BIF.replace("\n", " // old line ends\r"),
        BIF.replace(", ", " /* a; } \n comment */ "),
        BIF.replace("{ type", '{ property url = http://x/y ; property "a;}" ; type'),
        BIF.replace("; }", "; property position = (1, 2); }"),
        re.sub(r"\b(Y|a|b|low|high|p|q|r|no|yes)\b", r'"\1"', BIF).replace(",", ""),
        BIF.replace(" | ", " "),
        BIF.replace("(high)", "default").replace("table", "default"),
        BIF.replace(ROWS_OF_B, "(high) 2.5E-1 .75; (low) 0.9 1e-1;"),
        FLAT.replace(ROWS_OF_B, "table .9 .25 .1 .75;"),
        "\n".join(reversed(BIF.splitlines()[2:])),
        XML,
        XML.replace('"1.0"', '"1.0" encoding="ISO-8859-1"').replace("small", "é").encode("latin-1"),
    ],
    ids=itertools.count(),
)
def test_every_layout_gives_the_same_tables(opened, text):
    model = opened(text)
    assert tables_of(model) == TABLES
    assert model.latents == (Latent("Y", ("low", "high")),)
    assert set(model.columns) == {Column("a", ("p", "q", "r")), Column("b", ("no", "yes"))}


def test_unquoted_names_may_hold_spaces_and_signs(opened):
    text = BIF.replace("Y", "my root").replace("low", "very low").replace("high", "other (say)")
    model = opened(text.replace("p, q, r", "<5, n/a, 12+"))
    assert model.latents == (Latent("my root", ("very low", "other (say)")),)
    assert model.columns[0].states == ("<5", "n/a", "12+")


def test_a_flat_table_written_row_by_row_is_read_so_with_a_notice(opened):
    with pytest.warns(lt.Notice, match="own state varying fastest"):
        model = opened(BIF.replace(ROWS_OF_A, "table 0.7 0.2 0.1 0.1 0.3 0.6;"))
    assert tables_of(model) == TABLES


def test_exact_sums_outweigh_sums_that_could_be_rounded(opened):
    with pytest.warns(lt.Notice, match="own state varying fastest"):
        model = opened(BIF.replace(ROWS_OF_B, "table 0.9 0.1 0.105 0.895;"))
    assert tables_of(model)["b"] == [[0.9, 0.1], [0.105, 0.895]]


def test_a_flat_table_that_fits_both_orders_follows_its_file_or_gives_a_notice(opened):
    text = BIF.replace(ROWS_OF_A, "table 0.5 0.2 0.3 0.6 0.2 0.2;")
    standard = [[0.5, 0.3, 0.2], [0.2, 0.6, 0.2]]
    with pytest.warns(lt.Notice, match="'a' adds up to 1 in either order"):
        assert tables_of(opened(text))["a"] == standard
    assert tables_of(opened(text.replace(ROWS_OF_B, "table 0.9 0.25 0.1 0.75;")))["a"] == standard
    with pytest.warns(lt.Notice, match="own state varying fastest"):
        model = opened(text.replace(ROWS_OF_B, "table 0.9 0.1 0.25 0.75;"))
    np.testing.assert_allclose(tables_of(model)["a"], [[0.5, 0.2, 0.3], [0.6, 0.2, 0.2]])


def test_rounded_rows_are_made_to_add_up(opened):
    model = opened(BIF.replace("0.7, 0.2, 0.1", "0.333 0.333 0.333"))
    assert tables_of(model)["a"][0] == pytest.approx([1 / 3] * 3)


@pytest.mark.parametrize(
    ("links", "columns", "turned"),
    [
        ({"a": ""}, "a", None),
        ({"a": "", "b": ""}, "ab", None),
        ({"a": "", "b": "a"}, "ab", "a"),
        ({"a": "", "Y": "a", "b": "Y", "c": "Y"}, "abc", "a"),
        ({"Y": "", "a": "Y", "b": "Y", "c": "", "Z": "", "d": "Z", "e": "Z"}, "abcde", None),
        ({"y1": "", "a": "", "b": "a"}, ["y1", "a", "b"], "a"),
    ],
)
def test_any_forest_keeps_its_distribution(opened, tmp_path, links, columns, turned):
    text, tables = network(links)
    with pytest.warns(lt.Notice, match=f"column: '{turned}'") if turned else nullcontext():
        model = opened(text)
    assert [column.name for column in model.columns] == list(columns)
    assert len({node.name.lower() for node in model.nodes}) == len(model.nodes)
    every = pd.DataFrame(itertools.product([0, 1], repeat=len(links)), columns=list(links))
    every["chance"] = [
        np.prod([tables[n][row[above] if above else 0][row[n]] for n, above in links.items()])
        for row in every.to_dict("records")
    ]
    joint = every.groupby(list(columns), as_index=False).chance.sum()
    rows = joint[list(columns)].map(["no", "yes"].__getitem__)
    np.testing.assert_allclose(np.exp(model.score_rows(rows)), joint.chance)
    save_model(model, tmp_path / "model.json")
    assert_same(model, open_model(tmp_path / "model.json"))


def doctype(declaration):
    return XML.replace("]>", f"{declaration}]>")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            network({"a": "", "b": "", "c": "ab"})[0],
            "not a tree, since 'c' has the parents 'a', 'b'",
        ),
        (network({"c": "a", "a": "b", "b": "a"})[0], "not a tree, since 'a' is its own ancestor"),
        (network({"a": "", "b": "b"})[0], "'b' is its own ancestor"),
        (BIF.replace("b | Y", "b | Z"), "no variable is declared for 'Z'"),
        (BIF.replace("variable b", "variable a"), "two variables are named 'a'"),
        (BIF.replace("( b |", "( a |"), "'a' has two tables"),
        (BIF.replace(" b ", ' "a " '), "variables 'a', 'a ' would be the same"),
        (BIF.replace(" a ", " \xe9 ").replace(" b ", " e\u0301 "), "would be the same"),
        (BIF.replace("no, yes", "1, 01"), "states '1', '01' would be the same"),
        (BIF.replace("no, yes", "no, no"), "a state twice"),
        (BIF.replace("[ 3 ]", "[ 4 ]"), "lists 3 states, not 4"),
        (BIF.replace("discrete [ 3 ]", "continuous"), "line 4 has 'type continuous"),
        (BIF.replace("(high) 0.25, 0.75;", ""), "no row for 'high'"),
        (BIF.replace("(high) 0.25", "(low) 0.25"), "a row twice"),
        (BIF.replace(ROWS_OF_B, f"{ROWS_OF_B} table 1 0 0 1;"), "a row twice"),
        (BIF.replace("(high) 0.25", "(mid) 0.25"), "a row for 'mid'"),
        (BIF.replace(ROWS_OF_B, ""), "'b' is empty"),
        (BIF.replace(ROWS_OF_B, "table 0.9 0.1;"), "2 numbers where 4 belong"),
        (BIF.replace(ROWS_OF_B, "table 0.9 0.5 0.5 0.9;"), "'b' does not add up to 1"),
        (BIF.replace("0.4, 0.6", "0.4, 0.5"), "'Y' does not add up to 1"),
        (BIF.replace("0.4, 0.6", "0.4 0.3 0.3"), "3 numbers where 2 belong"),
        *(
            (BIF.replace("0.4, 0.6", numbers), "something other than a probability")
            for numbers in ("nan 1", "-0.005 1.005", "1e999 0", "0,4 0,6", "0.4.0 0.6", "0_0 1")
        ),
        (BIF + "/* never closed", "line 9"),
        (BIF + "// latentree = {", "note '{' is damaged"),
        *(
            (f"{BIF}// latentree = {note}", "is damaged")
            for note in ("[]", '{"cuts": [NaN]}', r'{"name": "\ud800"}', '{"x": ' + "[" * 100_000)
        ),
        (BIF + '// latentree = {"node": "a", "cuts": ["x"]}', "got `str` - at `$.cuts[0]`"),
        (BIF + '// latentree = {"node": "a", "cuts": [2, 1]}', "cuts of 'a' do not match"),
        (BIF + '// latentree = {"node": "c", "cuts": [1]}', "note for 'c', but no such variable"),
        (BIF.encode("utf-16"), "not UTF-8"),
        ("", "no variables"),
        ("a,b\n1,2\n", "line 1 has 'a,b'"),
        ("<html></html>", "not XMLBIF"),
        (XML.replace("<GIVEN>Y", "<GIVEN>b</GIVEN><GIVEN>Y", 1), "not a tree"),
        (XML.replace("0.9 0.1 0.25 0.75", "0.9 0.25 0.1 0.75"), "does not add up to 1"),
        (XML.replace("<TABLE>0.4 0.6</TABLE>", ""), "0 <TABLE> elements"),
        (XML.replace("<VARIABLE>", '<VARIABLE TYPE="decision">', 1), "'Y' is a decision node"),
        (XML.replace('"1.0"', '"1.0" encoding="none"'), "not XML"),
        (doctype('<!ENTITY a "aa"><!ENTITY b "&a;&a;">'), "XML entity 'a'"),
        (doctype('<!ENTITY e SYSTEM "other.txt">'), "XML entity 'e'"),
        (doctype('<!ENTITY % e "">'), "XML entity 'e'"),
        (XML.replace("BIF [", 'BIF SYSTEM "bif.dtd" [').replace("low", "&e;"), "XML entity 'e'"),
    ],
    ids=itertools.count(),
)
def test_a_bad_file_says_what_is_wrong(opened, text, message):
    with pytest.raises(lt.InputError, match=re.escape(message)):
        opened(text)


@pytest.mark.parametrize("text", [BIF.rstrip(), XML], ids=["bif", "xml"])
@pytest.mark.slow
def test_a_file_cut_anywhere_is_refused(opened, text):
    for end in range(len(text)):
        with pytest.raises(lt.InputError):
            opened(text[:end])


@pytest.mark.slow
def test_limits(opened, monkeypatch):
    def declared(name, size):
        states = ", ".join(f"s{n}" for n in range(size))
        return f"variable {name} {{ type discrete [{size}] {{ {states} }}; }}\n"

    def table(heading, size):
        return f"probability ({heading}) {{ default 1 {'0 ' * (size - 1)}; }}\n"

    chain = [declared(f"v{n}", 500) + table(f"v{n} | v{max(n - 1, 0)}", 500) for n in range(41)]
    for text, limit in [
        (declared("a", 501), "500 states"),
        (declared("a", 256) + table("a", 256), "255 states in the column 'a'"),
        ("".join(declared(f"v{n}", 1) for n in range(36_001)), "36,000 variables"),
        (
            "".join(declared(f"v{n}", 1) + table(f"v{n}", 1) for n in range(12_001)),
            "12,000 columns",
        ),
        ("".join(chain), "10,000,000 probabilities"),
    ]:
        with pytest.raises(lt.InputError, match=f"past the limit of {limit}"):
            opened(text)
    monkeypatch.setattr(xmlbif, "MAX_ELEMENTS", 10)
    with pytest.raises(lt.InputError, match="limit of 10 XML elements"):
        opened(XML)
    monkeypatch.setattr(exchange, "MAX_BYTES", 100)
    with pytest.raises(lt.InputError, match="limit of 100 bytes"):
        opened(BIF)


def test_the_content_decides_how_a_file_is_read(opened, tmp_path):
    model = opened(BIF, "model.txt")
    assert_same(model, opened(XML, "model.bifxml"))
    assert_same(model, opened(XML.encode("utf-16"), "model.XML"))
    save_model(model, tmp_path / "json.bif")
    assert_same(model, open_model(tmp_path / "json.bif"))
    with pytest.raises(lt.InputError, match="a drawing of a tree"):
        opened("(a,b);", "model.nwk")
    with pytest.raises(lt.InputError, match="Cannot read"):
        open_model(tmp_path / "absent.bif")


def test_the_ending_decides_what_is_written(opened, exported, tmp_path):
    model = opened(BIF)
    starts = {".BIF": "network", ".Xml": "<?xml", ".xmlbif": "<?xml", ".gv": "digraph", ".NWK": "("}
    starts[".bifxml"] = "<?xml"
    for ending, start in starts.items():
        assert exported(model, ending).read_text().startswith(start)
    with pytest.raises(lt.InputError, match=r"\.bif .*\.xml, .*\.bifxml .*\.dot .*\.gv .*\.nwk"):
        exported(model, ".net")
    assert not (tmp_path / "out.net").exists()


@pytest.mark.parametrize("ending", [".bif", ".xml"])
def test_awkward_names_come_back_exactly(exported, ending):
    model = awkward_model()
    with pytest.warns(lt.Notice, match="respells"):
        path = exported(model, ending)
    assert_same(model, open_model(path))


@pytest.mark.parametrize("ending", [".bif", ".xml"])
@pytest.mark.filterwarnings("ignore:BIF takes only")
def test_a_model_still_reads_raw_data(exported, ending):
    age = Column("age", ("<=30.5", "30.5 to 60", ">60"), (30.5, 60.0), ("-9",), "Age = years?\n")
    tick = Column("tick", ("(blank)", "x"), recode=(("✓", "x"),))
    model = build([age, tick], (Latent("class", ("1", "2")),), [2, 2, NO_PARENT])
    model = dataclasses.replace(model, is_classes=True, inputs=("id", "age"), by_position=True)
    again = open_model(exported(model, ending))
    assert_same(model, again)
    assert (again.is_classes, again.inputs, again.by_position) == (True, ("id", "age"), True)
    raw = pd.DataFrame({"age": [18, 45, 70, -9], "tick": ["x", None, "✓", None]})
    assert again.score_rows(raw).tolist() == model.score_rows(raw).tolist()


@given(st.data())
@pytest.mark.slow
def test_notes_can_hold_every_field_of_a_column(data):
    for key, kind in notes.COLUMN_FIELDS.items():
        value = data.draw(st.from_type(kind))
        if key == "measure":
            value = Measure(0.1, (1.0, 2.5), (0.0, 0.3), 1.0, bend=-2.0)
        if kind == tuple[float, ...]:
            value = tuple(number for number in value if abs(number) < 1e300)
        note = notes.node_note(Column("a", ("1",), **{key: value}), "a", ["1"])
        assert notes.read_note(notes.note_text(note)).get(key, value) == value
        assert key in note or value == getattr(Column("a", ("1",)), key)


def test_a_latent_root_with_one_child_stays_latent(exported):
    model = build([Column("a", ("1", "2"))], (Latent("Y", ("1", "2")),), [1, NO_PARENT])
    assert_same(model, open_model(exported(model, ".bif")))


def test_bif_is_plain_ascii_and_xmlbif_keeps_real_labels(exported, quietly):
    model = awkward_model()
    code = re.sub("  //.*\n", "", exported(model, ".bif").read_text("ascii"))
    assert re.fullmatch(r"[-\w\s.,;|(){}\[\]]+", code)
    assert code.count(" table ") == 1
    names = ElementTree.parse(exported(model, ".xml")).findall("NETWORK/VARIABLE/NAME")
    changed = {"bell\x07": "bell", "two\nlines": "two lines"}
    assert [name.text for name in names] == [changed.get(n.name, n.name) for n in model.nodes]


@pytest.mark.parametrize(
    ("text", "name", "state"),
    [
        ("back_pain", "back_pain", "back_pain"),
        ("Größe (cm)", "Grosse_cm", "Grosse_cm"),
        ("-1", "minus_1", "-1"),
        ("-1.5", "minus_1_5", "minus_1_5"),
        ("65+", "x65_plus", "s65_plus"),
        ("<=30", "le_30", "le_30"),
        ("type", "type_", "type_"),
    ],
)
def test_respelled_names_keep_their_meaning(text, name, state):
    assert (bif_name(text), bif_state(text)) == (name, state)


@given(st.lists(st.text("aA_2 é-<年\n", max_size=4), unique=True))
def test_respelled_names_are_distinct_and_good_ones_stay(texts):
    names = respell(texts, bif_name, str.lower)
    assert len({name.lower() for name in names}) == len(texts)
    assert all(re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII) for name in names)
    states = respell(texts, bif_state)
    assert len(set(states)) == len(texts)
    assert all(new == old for new, old in zip(states, texts, strict=True) if bif_state(old) == old)


@pytest.mark.parametrize(("ending", "reader"), [(".bif", "BIFReader"), (".xml", "XMLBIFReader")])
@pytest.mark.slow
def test_pgmpy_agrees_on_each_rows_probability(pgmpy, exported, quietly, ending, reader):
    model = awkward_model()
    loaded = getattr(pgmpy.readwrite, reader)(str(exported(model, ending)))
    peer = loaded.get_model()
    assert peer.check_model()
    rows = next(model.sample(6, seed=0))
    rows = rows.mask(np.random.default_rng(0).random(rows.shape) < np.arange(6)[:, None] / 7)
    codes = np.array([rows[name].cat.codes for name in rows]).T
    inference, names = pgmpy.inference.VariableElimination(peer), list(peer.nodes)
    for row, score in zip(codes, model.score_rows(rows), strict=True):
        known, chance = {}, 1.0
        for name, code in zip(names, row, strict=False):
            if code >= 0:
                chance *= inference.query([name], known, show_progress=False).values[code]
                known[name] = loaded.variable_states[name][code]
        assert np.log(chance) == pytest.approx(score, abs=1e-9)


@pytest.mark.parametrize("writer", ["BIFWriter", "XMLBIFWriter"])
@pytest.mark.slow
def test_what_pgmpy_writes_is_read(pgmpy, opened, writer):
    peer = pgmpy.readwrite.XMLBIFReader(string=re.sub("> ?Y ?<", ">Y 1<", XML)).get_model()
    peer.nodes["a"]["position"] = "(1, 2)"
    tables = tables_of(opened(str(getattr(pgmpy.readwrite, writer)(peer))))
    assert tables == {"Y 1": TABLES["Y"], "a": TABLES["a"], "b": TABLES["b"]}


def copies_and_noise():
    """A fair coin with an exact copy, a copy that is wrong a tenth of the time, and noise."""
    tables = [np.eye(2), np.array([[0.9, 0.1], [0.1, 0.9]]), np.full((2, 2), 0.5)]
    columns = tuple(Column(name, ("1", "2")) for name in ('a "b" \\N &lt;', "it's (x);", "c\td"))
    return Model(Tree.star(np.array([0.5, 0.5]), tables), columns, (Latent("Y", ("1", "2")),))


def test_dot_tells_nodes_apart_and_draws_information_as_width(exported):
    with pytest.warns(lt.Notice, match="'c d'"):
        text = exported(copies_and_noise(), ".dot").read_text()
    assert 'n3 [label="Y (2)", shape=ellipse' in text
    assert r'n0 [label="a \"b\" \\N &amp;lt;", shape=box]' in text
    assert re.findall(r'n3 -> n(\d) \[penwidth=(.*), tooltip="(.*) bits"', text) == [
        ("0", "6.00", "1.0000"),
        ("1", "3.42", "0.5310"),
        ("2", "0.50", "0.0000"),
    ]


def test_newick_quotes_labels_and_gives_information_distances(exported):
    with pytest.warns(lt.Notice, match="'c d'"):
        text = exported(copies_and_noise(), ".nwk").read_text()
    noise = -(0.9 * np.log2(0.9) + 0.1 * np.log2(0.1))
    distance = 2 * noise / (1 + noise)
    assert text == (
        f"""('a "b" \\N &lt;':0.000000,'it''s (x);':{distance:.6f},'c d':1.000000)'Y';\n"""
    )


@pytest.mark.slow
def test_a_long_chain_needs_no_recursion(exported):
    size = 2_000
    columns = [Column(f"c{n}", ("1", "2")) for n in range(size)]
    latents = tuple(Latent(f"Y{n}", ("1", "2")) for n in range(size))
    model = build(columns, latents, [*range(size, 2 * size), NO_PARENT, *range(size, 2 * size - 1)])
    for ending in (".bif", ".xml"):
        assert_same(model, open_model(exported(model, ending)))
    assert exported(model, ".dot").read_text().count("->") == 2 * size - 1
    shape = re.sub("[^(),]", "", exported(model, ".nwk").read_text())
    assert shape == "(," * (size - 1) + "(" + ")" * size
