"""Graphs as people publish them: parted by spaces, as ids with a file of names, and as GraphML."""

import gzip
import pickle

import pytest

from harness.errors import InputError
from harness.suites import open_suite
from tests.support.sources import edge_list, links_of, read, write

RING = {("Rome", "Oslo"), ("Oslo", "Lima, Peru"), ("Lima, Peru", "Rome")}
IDS = "# FromNodeId ToNodeId\n7 10\n10 9\n9 7\n"
CREATE = "suite create s --split near:1:2"


@pytest.mark.parametrize(
    ("text", "third"),
    [
        ("Lima,_Peru Rome\nRome Oslo\nOslo Lima,_Peru\n" + "Rome Oslo\n" * 2, "Lima,_Peru"),
        ("% links from here to there\nRome   Oslo \n# moved\n Oslo Lima\nLima Rome\n", "Lima"),
        ("to from km\nOslo Rome 1\nLima Oslo 2\nRome Lima 3\n", "Lima"),
        ('Rome Oslo\nOslo "La Paz"\n"La Paz" Rome\n', "La Paz"),
        ('Rome Oslo\nOslo "Low"_(song)\n"Low"_(song) Rome\n', '"Low"_(song)'),
    ],
)
def test_spaces_may_part_the_columns(text, third):
    assert read(write("links.txt", text))[1] == {("Rome", "Oslo"), ("Oslo", third), (third, "Rome")}


@pytest.mark.parametrize(
    "text",
    [
        "node1,node2\nA,B\nB,A\n",
        "0\t1\nA\tB\nB\tA\n",
        "u v\nA B\nB A\n",
        "name,out\nA,['B']\nB,['A']\n",
        "A,['B']\nB,['A']\n",
        '[["u", "v"], ["A", "B"], ["B", "A"]]',
    ],
)
def test_a_header_with_unknown_names_is_no_link(text):
    assert read(write("links.txt", text))[:2] == (["A", "B"], {("A", "B"), ("B", "A")})


@pytest.mark.parametrize(
    "names",
    [
        "7\tRome\n9\tLima, Peru\n10\tOslo\n11\tUnused\n",
        "7 Rome\n9 Lima, Peru\n10 Oslo\n",
        '7 "Rome"\n9 "Lima, Peru"\n10 "Oslo"\n',
        'Label,Id\nRome,7\n"Lima, Peru",9\nOslo,10\n',
        'id,title\n7.0,Rome\n9.0,"Lima, Peru"\n10.0,Oslo\n',
        '[{"id": 7, "name": "Rome"}, {"id": 9, "name": "Lima, Peru"}, {"id": 10, "name": "Oslo"}]',
    ],
)
def test_a_file_of_names_gives_ids_their_titles(names, cli):
    err = cli(CREATE, "--graph", write("links.txt", IDS), "--names", write("names.txt", names)).err
    assert links_of(open_suite("s").graph) == RING
    assert "--names" not in err and "names.txt" in open_suite("s").info.origin


@pytest.mark.parametrize(
    ("names", "message"),
    [
        ("7,Rome\n9,Lima\n", "no title for 1 of 3 ids, such as '10'"),
        ("7,Rome\n7,Lima\n", "both 'Rome' and 'Lima'"),
        ("Rome\nLima\nOslo\n", "titles alone"),
    ],
)
def test_names_that_do_not_fit_are_refused(names, message, cli):
    status, _, err = cli(CREATE, "--graph", write("links.txt", IDS), "--names", write("names.txt", names))
    assert status == 2 and message in err


def test_ids_do_not_pass_for_titles_in_silence(cli):
    assert "--names FILE" in cli(CREATE, "--graph", write("links.txt", IDS)).err


def test_our_own_graphml_gives_the_same_graph(cli):
    cli("suite create first --split near:1:2 --graph", edge_list())
    cli("suite export first --out first.graphml")
    cli(CREATE, "--graph", "first.graphml")
    assert open_suite("s").graph.hash == open_suite("first").graph.hash


GRAPHML = b"""<?xml version="1.0"?><graphml><key id="d0" attr.name="Label"/><graph edgedefault="undirected">
<edge source="1" target="Oslo"/><edge source="1" target="2" directed="true"/><edge source="1" target="9"/>
<node id="1"><data key="d0">R&amp;B</data></node><node id="2"><data key="d0">Jazz</data></node>
<node id="Oslo"/></graph></graphml>"""


def test_the_graphml_of_other_tools():
    links = {("R&B", "Oslo"), ("Oslo", "R&B"), ("R&B", "Jazz")}
    assert read(write("g.xml.gz", gzip.compress(GRAPHML)))[:2] == (["R&B", "Jazz", "Oslo"], links)
    with pytest.raises(InputError, match="cut short"):
        read(write("g.graphml", GRAPHML.removesuffix(b"</graphml>")))


@pytest.mark.parametrize(
    ("content", "name"),
    [
        ('<?xml version="1.0"?>\n<gexf version="1.2">', "is GEXF"),
        ("graph [\n  directed 1\n", "is GML"),
        ("digraph wiki {\n  A -> B\n}\n", "DOT"),
        ('*Vertices 2\n1 "A"\n', "Pajek"),
        ("%%MatrixMarket matrix coordinate pattern general\n2 2 1\n1 2\n", "Matrix Market"),
        (pickle.dumps({"A": ["B"]}), "a pickle"),
        ("A B C\nB A\nC A B D\n", "adjacency list"),
        ("B,A\nA,B,C\nC,A\n", "adjacency list"),
    ],
)
def test_a_form_that_is_not_read_is_named(content, name):
    with pytest.raises(InputError, match=name):
        read(write("graph.dat", content))
