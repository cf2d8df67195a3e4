"""The user's own pairs, as people really save them."""

import json
import unicodedata
from pathlib import Path
from urllib.parse import quote

import pytest

from harness.errors import InputError
from harness.graph import Distances
from harness.ingest import small_table
from harness.ingest.small_table import SmallTable
from harness.ingest.task_file import COLUMNS, read_tasks
from harness.suites import open_suite
from harness.suites.create import create_suite
from harness.suites.recipe import Recipe
from tests.support.making import episodes, games, make_suite
from tests.support.sources import LINKS, dump_folder, edge_list, write

TASKS = [
    ("São Paulo", "1984", 2),
    ("Paris, Texas", "007", 2),
    ("NaN", "AIDS", 2),
    ("NaN", "Aids", 3),
    ('"Heroes" (song)', "O'Hare", 3),
]
PAIRS = [task[:2] for task in TASKS]
OBJECTS = [{"source": a, "target": b} for a, b in PAIRS]


def sheet(rows, delimiter=",", header=("source", "target")):
    def cell(text):
        return '"' + text.replace('"', '""') + '"' if delimiter in text or '"' in text else text

    return "".join(delimiter.join(cell(str(value)) for value in row) + "\n" for row in [header, *rows] if row)


def spelled(change):
    return sheet([map(change, pair) for pair in PAIRS])


def slug(title):
    return quote(title.replace(" ", "_"))


CLEAN = sheet(PAIRS)
LINES = "".join(json.dumps(row) + "\n" for row in OBJECTS)
FORMS = {
    "clean": CLEAN,
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": sheet(PAIRS, "\t").replace("\n", "\r\n").encode("utf-16"),
    "utf-16, big-endian": f"\ufeff{CLEAN}".encode("utf-16-be"),
    "padding": CLEAN + "\x1a\0\0",
    "windows-1252": CLEAN.replace("'", "’").encode("cp1252"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "semicolons": "sep=;\n" + sheet(PAIRS, ";"),
    "unquoted tabs": "".join(f"{a}\t{b}\n" for a, b in [("source", "target"), *PAIRS]),
    "blank rows": "\n" + CLEAN.replace("\n", "\n\n,\n"),
    "a title above": "My races,\nMade in May\n\n" + CLEAN,
    "comments": f"# Mine\n{CLEAN}# The end\n",
    "a code fence": f"```csv\n{CLEAN}```\n",
    "no header": sheet(PAIRS, header=None),
    "two files joined": sheet(PAIRS[:2], header=("From", "To")) + sheet(PAIRS[2:], header=("From", "To")),
    "usual names": sheet(PAIRS, header=("START", " Goal ")),
    "other columns": sheet([(1, b, "x", a) for a, b in PAIRS], header=("", "End page", "note", "Start_Page")),
    "spaces": "".join(f'"{a}" , "{b}" \n' for a, b in [("source", "target"), *PAIRS[:-1]])
    + CLEAN.split("\n")[-2],
    "shortest": sheet([(a, b, f"{n},0") for a, b, n in TASKS], ";", ("source", "target", "shortest")),
    "underscores": spelled(lambda title: title.replace(" ", "_")),
    "percent-encoding": spelled(slug),
    "addresses": spelled(lambda title: f"https://en.wikipedia.org/wiki/{slug(title)}"),
    "mobile addresses": spelled(lambda title: f"en.m.wikipedia.org/wiki/{slug(title)}?wprov=1#History"),
    "script addresses": spelled(
        lambda title: f"https://en.wikipedia.org/w/index.php?title={slug(title)}&oldid=1"
    ),
    "decomposed accents": unicodedata.normalize("NFD", CLEAN),
    "a small first letter": CLEAN.replace("São", "são"),
    "a redirect": CLEAN.replace("São Paulo", "Terra_da_garoa"),
    "a spreadsheet's guard": sheet([(a, '="007"' if b == "007" else b) for a, b in PAIRS]),
    "json lines": LINES,
    "json lines with numbers": LINES.replace('"1984"', "1984").replace('"NaN"', "NaN"),
    "json": json.dumps(OBJECTS, indent=2).encode("utf-16"),
    "json with a comment": f"```json\n// My races\n{json.dumps(OBJECTS)}\n```",
    "json pairs": json.dumps(PAIRS),
    "json under a key": json.dumps({"name": "mine", "tasks": [{"Start": a, "Goal": b} for a, b in PAIRS]}),
    "json columns": json.dumps({"source": [a for a, _ in PAIRS], "target": [b for _, b in PAIRS]}),
    "json split by pandas": json.dumps({"columns": ["source", "target"], "data": PAIRS}),
}


@pytest.fixture(scope="module")
def suite(tmp_path_factory):
    """Nothing leads back to São Paulo."""
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("wiki"))
        links = {link for link in LINKS if link[1] != "São Paulo"}
        dumps = dump_folder(links=links, redirects={"Terra da garoa": "São Paulo"})
        return create_suite(Path("wiki"), Recipe(graph=str(dumps), keep="all")).suite


def tasks_of(content, suite, splits=("all",)):
    found = read_tasks(write("pairs.dat", content), suite.name, Distances(suite.graph), splits)
    return [(task.id, task.source, task.target, task.shortest) for tasks in found.values() for task in tasks]


@pytest.mark.parametrize("form", FORMS)
def test_every_saved_form_gives_the_same_tasks(form, suite):
    assert tasks_of(FORMS[form], suite) == [(f"custom-{n:03}", *task) for n, task in enumerate(TASKS)]


def test_a_bare_header_may_stand_above_cells_that_are_all_quoted(suite):
    text = 'source\ttarget\n"São Paulo"\t"1984"\n"NaN"\t"AIDS"\n'
    assert [task[1:3] for task in tasks_of(text, suite)] == [("São Paulo", "1984"), ("NaN", "AIDS")]


def test_a_run_and_a_created_suite_play_the_same_games(suite, cli):
    run = "run --model random --max-steps 3"
    assert cli(f"{run} --out a --suite", suite.folder, "--tasks", write("a.csv", CLEAN)).status == 0
    flags = ("--graph", suite.folder, "--tasks", write("b.json", FORMS["utf-16"]))
    assert cli("suite create own --keep all", *flags).status == 0
    assert cli(f"{run} --out b --suite own").status == 0
    assert [(game.source, game.target, game.shortest) for game in episodes("a")] == TASKS
    assert games("a") == games("b")


def test_ids_and_splits_are_kept(suite):
    text = sheet(
        [("x1", "Dev", "007", "NaN"), ("x2", "test", "1984", "NaN")], header=("id", "split", "from", "to")
    )
    assert tasks_of(text, suite, ["test"]) == [("x2", "1984", "NaN", 2)]
    with pytest.raises(InputError, match="Use --split dev, test or all"):
        tasks_of(text, suite, ["hard"])


def test_a_splits_own_file_is_a_task_file(foldoc):
    found = read_tasks(foldoc.folder / "hard.jsonl", "foldoc", Distances(foldoc.graph), ["all"])
    assert found == {"custom": foldoc.tasks("hard")}


def test_titles_that_look_like_a_header_or_an_encoding_are_titles():
    suite = make_suite("odd", {"start": ["goal"], "goal": ["a_b"], "a_b": ["a b"], "a b": ["%20"]}, [])
    pairs = [("start", "goal"), ("a_b", "a b"), ("a b", "%20")]
    assert [task[1:3] for task in tasks_of(sheet(pairs), suite)] == pairs


def test_every_mistake_is_named_at_once_before_any_call(suite, cli, vendor):
    rows = [
        ("007", "NaN", 1),
        ("Sao Paolo", "NaN", ""),
        ("NaN", "São Paulo", ""),
        ("São Paulo", "Terra da garoa", ""),
        ("007", "AIDS", 2),
        ("007", "", ""),
        ("Paris", "Texas", "007", 2),
    ]
    path = write("pairs.csv", "My races\n" + sheet(rows, header=("source", "target", "shortest")))
    status, out, err = cli("run --model gpt-5-mini --suite", suite.folder, "--tasks", path)
    assert (status, out, vendor.requests) == (2, "", [])
    assert err.split("\n")[1:] == [
        "  row 4: There is no page 'Sao Paolo'. Nearest: 'São Paulo'.",
        "  row 5: 'São Paulo' is unreachable: no path leads there from 'NaN'.",
        "  row 6: Its source and target are the same page, 'São Paulo'.",
        "  row 7: Its shortest is 2, but the shortest path takes 3.",
        "  row 8: It has no target.",
        "  row 9: It has more cells than the header. Put quotes around a title that holds ','.",
        "",
    ]


def test_a_page_lost_to_trimming_names_the_flag_that_keeps_it(cli):
    graph, tasks = edge_list(LINKS | {("007", "Stub")}), write("pairs.csv", sheet([("1984", "Stub")]))
    assert "--keep all" in cli("suite create own --graph", graph, "--tasks", tasks).err
    assert cli("suite create own --keep all --graph", graph, "--tasks", tasks).status == 0
    assert open_suite("own").tasks("custom")[0].shortest == 2


REFUSED = {
    "is empty": "\n",
    "has no rows": "source,target\n",
    "no columns named source and target": "a,b,c\n1,2,3\n",
    "is not text": b"\x01\x00\x02\x00\x00",
    "is a spreadsheet": b"PK\x03\x04\x14\x00\x06\x00",
    "UTF-16 with a byte-order mark": CLEAN.encode("utf-16-le"),
    "Save it as UTF-8": CLEAN.encode("cp1252") + b"\x81",
    "line 2, is not valid JSON": LINES.replace("Texas", '"'),
    "nested too deeply": "[" * 100_000,
    "row 7, can't be read": CLEAN + '"Paris, Tex',
    "row 2, can't be read": 'source,target\n007,"NaN\n1984,"NaN"\n',
    "row 2: There is no page": "source,target\n007," + "x" * 200_000,
    "Row 2 has the id '1' too": "id,source,target\n1,007,NaN\n1,1984,NaN\n",
    "Its target is not text": '[{"source": "007", "target": ["NaN"]}]',
    r"no page 'x{80}\.\.\.'": json.dumps({"source": "007", "target": "x" * 10**6}),
    "and 50 more": "source,target\n" + "007,Nowhere\n" * 250,
}


@pytest.mark.parametrize("message", REFUSED)
def test_a_file_that_is_no_list_of_pairs_is_refused(message, suite):
    with pytest.raises(InputError, match=message):
        tasks_of(REFUSED[message], suite)


def test_the_limits_of_a_file(monkeypatch):
    path = write("pairs.csv", CLEAN)
    assert len(SmallTable(path, COLUMNS, max_rows=5).rows_by_meaning({})) == 5
    with pytest.raises(InputError, match="over 4 rows, the limit"):
        SmallTable(path, COLUMNS, max_rows=4)
    monkeypatch.setattr(small_table, "MAX_BYTES", 10)
    with pytest.raises(InputError, match="MiB, the limit"):
        SmallTable(path, COLUMNS)


def test_below_a_row_of_json_no_row_is_a_header():
    suite = make_suite("odd", {"A": ["goal"], "goal": ["start"], "start": ["A"]}, [])
    pairs = [("A", "goal"), ("goal", "start"), ("start", "A")]
    assert [task[1:3] for task in tasks_of(json.dumps(pairs), suite)] == pairs
