"""Games, pairs and links as people publish them, and the two flags for what a file leaves open."""

import json
from itertools import pairwise

import pytest

import harness
from harness.game.recorded import Replayer
from harness.ingest import stream
from harness.ingest.game_file import read_games
from harness.ingest.hints import Hints
from harness.suites import open_suite
from tests.support.making import episodes, make_suite
from tests.support.sources import links_of, read, write

WON, LOST = ["Cat", "Fox", "Dog"], ["Cat", "Owl"]
PATHS = [WON, LOST]
PAIR = {"start": "Cat", "goal": "Dog"}
CLEAN = "source,target,path\nCat,Dog,Cat;Fox;Dog\nCat,Dog,Cat;Owl\n"


def lines(rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def with_steps(steps_of):
    return json.dumps({"settings": {"model": "m"}, "runs": [PAIR | {"steps": steps_of(p)} for p in PATHS]})


def ending_in_a_loss(path):
    steps = [{"type": "move", "article": page} for page in path]
    return steps + [{"type": "lose", "article": path[-1]}] * (path == LOST)


GAMES = {
    "another name for the path": "origin,goal,path_titles\n" + "".join(f'Cat,Dog,"{p}"\n' for p in PATHS),
    "a count beside the path": "start,goal,steps,moves\nCat,Dog,2,Cat|Fox|Dog\nCat,Dog,1,Cat|Owl\n",
    "numpy's lists": "start,goal,path\nCat,Dog,['Cat' 'Fox' 'Dog']\nCat,Dog,['Cat' 'Owl']\n",
    "no source": "target\tpath\nDog\tCat;Fox;Dog\nDog\tCat;Owl\n",
    "only the clicks": lines(PAIR | {"path": path[1:]} for path in PATHS),
    "steps with a page": with_steps(lambda path: [{"n": 1, "article": page} for page in path]),
    "steps with a link": with_steps(lambda p: [{"from": a, "to": b} for a, b in pairwise(p)]),
    "a last step for the loss": with_steps(ending_in_a_loss),
    "nested cells": lines({"task": PAIR, "steps": 2, "result": {"path": path}} for path in PATHS),
    "nested rows": json.dumps({"data": {"games": [PAIR | {"path": path} for path in PATHS]}}),
    "rows by id": json.dumps({f"game {n}": PAIR | {"path": path} for n, path in enumerate(PATHS)}),
    "attempts under a pair": json.dumps([PAIR | {"attempts": [{"path": path} for path in PATHS]}]),
    "a source that is no page": lines({"source": "sampled"} | PAIR | {"path": path} for path in PATHS),
    "wins without their target": lines(
        [PAIR | {"path": WON[:-1], "won": True}, PAIR | {"path": LOST, "won": False}]
    ),
    "a game that starts on its target": CLEAN + "Cat,Cat,Cat\n",
} | {marker: CLEAN.replace("Owl", f"Owl;{marker}") for marker in ("BAD_MOVE", "<END>", "timeout", "Gave up")}


@pytest.fixture
def zoo():
    links = {"Cat": ["Fox", "Owl"], "Fox": ["Dog"], "Owl": ["Cat"], "Dog": ["Cat"]}
    return make_suite("zoo", links, [("Cat", "Dog")])


def games_in(content, suite, columns=(), skip=False):
    path, replayer = write("games.dat", content), Replayer(suite.graph, {})
    games, notes = read_games(path, suite.name, replayer, Hints.of(columns, skip))
    return [list(game.path) for game in games], " ".join(notes)


@pytest.mark.parametrize("form", GAMES)
def test_every_published_form_gives_the_same_games(form, zoo):
    assert games_in(GAMES[form], zoo)[0] == PATHS


@pytest.mark.parametrize(
    ("content", "note"),
    [
        (GAMES["BAD_MOVE"], "not counted as clicks: BAD_MOVE (1)"),
        (GAMES["only the clicks"], "leave out the source"),
        (GAMES["a game that starts on its target"], "1 of 3 games start on their target"),
        (GAMES["wins without their target"], "that click is added"),
        (lines([PAIR | {"path": LOST, "success": True}]), "marks 1 of those as won"),
    ],
)
def test_what_was_made_of_a_file_is_said(content, note, zoo):
    assert note in games_in(content, zoo)[1]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("game_id\tclicks\tpath\n0\t1\tCat;Owl\n", "has a path column but no target"),
        ("source,target,weg,n\nCat,Dog,Cat;Owl,1\n", "has a target column but no path"),
        ("von,nach,weg\nCat,Dog,Cat;Owl\n", "no columns named target and path, among von, nach, weg"),
        (json.dumps({"runs": [PAIR | {"weg": WON}]}), "no path, among start, goal, weg"),
        ("source,target,clicks\nCat,Dog,2\n", "counts of clicks, but no paths"),
    ],
)
def test_a_missing_column_is_one_line_that_names_it(content, message, zoo, cli):
    write("games.dat", content)
    status, _, err = cli("compare games.dat games.dat --suite zoo")
    assert (status, err.count("\n")) == (2, 1)
    assert message in err


def test_a_misspelt_last_page_is_no_end_marker(zoo):
    with pytest.raises(harness.InputError, match="no page 'Dgo'"):
        games_in(CLEAN.replace(";Dog", ";Dgo"), zoo)


@pytest.mark.parametrize(
    ("content", "columns"),
    [
        (CLEAN.replace("source,target,path", "von,nach,weg"), ["source=von", "target=nach", "path=weg"]),
        (with_steps(lambda path: [{"seite": page} for page in path]), ["path=steps.seite"]),
        ("# Games\n9\tCat;Fox;Dog\tDog\tx\n9\tCat;Owl\tDog\tx\n", ["path=2", "target=3"]),
    ],
)
def test_a_flag_names_a_column(content, columns, zoo):
    assert games_in(content, zoo, columns)[0] == PATHS


@pytest.mark.parametrize(
    "rows", ["Owl,Cat,Fox,Dog\nCat,Fox,Dog\n", "Cat,Fox,Dog\nOwl,Cat,Fox,Dog\n", "Cat,Fox,Owl\nCat,Owl,Fox\n"]
)
def test_a_row_that_is_only_a_path_is_named_as_such(rows, zoo, cli):
    status, _, err = cli("compare --suite zoo", write("a.csv", rows), write("b.csv", CLEAN))
    assert status == 2 and "only a path" in err


PLAYERS = {
    "a column": lines(PAIR | {"model": "m", "agent": a, "path": p} for a, p in [("a:1", WON), ("b", LOST)]),
    "keys": json.dumps({"a:1": [PAIR | {"path": WON}], "b": [PAIR | {"path": LOST}]}),
    "an outer object": lines(
        {"model": a, "games": [PAIR | {"path": p}]} for a, p in [("a:1", WON), ("b", LOST)]
    ),
}


@pytest.mark.parametrize("form", PLAYERS)
def test_several_players_are_named_and_can_be_chosen(form, zoo, cli):
    write("all.json", PLAYERS[form])
    for command in ("compare all.json all.json:b", "report all.json --out r"):
        status, _, err = cli(f"{command} --suite zoo")
        assert status == 2 and "'all.json:a:1', or pool them with 'all.json:*'" in err
    _, out, err = cli("compare all.json:* all.json:b --suite zoo --json")
    assert (json.loads(out)["a"]["label"], json.loads(out)["a"]["wins"]) == ("all", 1)
    found = json.loads(cli("compare all.json:a:1 all.json:b --suite zoo --json").out)
    assert [(found[side]["label"], found[side]["wins"]) for side in "ab"] == [("a:1", 1), ("b", 0)]
    assert "Choose among a:1 (1) and b (1)" in cli("compare all.json:c all.json:b --suite zoo").err


@pytest.mark.parametrize(
    "content",
    [CLEAN + "Cat,Dog,Cat;Dog\n", CLEAN + 'Cat,Dog,"Cat"x\n', GAMES["only the clicks"] + '{"start": "Ca'],
)
def test_a_bad_game_is_skipped_only_on_request_and_counted(content, zoo):
    with pytest.raises(harness.InputError):
        games_in(content, zoo)
    paths, notes = games_in(content, zoo, skip=True)
    assert paths == PATHS
    assert "skipped 1 of 3 rows" in notes


def test_a_file_that_is_mostly_bad_is_never_skipped(zoo):
    with pytest.raises(harness.InputError, match="3 of 5 rows"):
        games_in(CLEAN + "Cat,Dog,Cat;Dog\n" * 3, zoo, skip=True)


@pytest.mark.parametrize(
    ("source", "flags", "played", "warning"),
    [
        ("handmade", "", "Cat", "its source is read from start"),
        ("Owl", "", "Owl", "its source is read from source. To change that, give --column source=start"),
        ("Owl", "--column source=start", "Cat", "See a game"),
        ("Owl", "--column source=strat", "Owl", "has no column strat"),
    ],
)
def test_of_two_columns_for_a_source_the_one_read_is_named(source, flags, played, warning, zoo, cli):
    write("pairs.json", json.dumps([{"source": source} | PAIR]))
    assert warning in cli(f"run --model oracle --suite zoo --tasks pairs.json {flags}").err
    assert [game.source for game in episodes("runs")] == [played]


ODD = "von,nach,weg\nCat,Dog,Cat;Fox;Dog\nCat,Cow,Cat\nOwl,Fox,Owl\n"
FLAGS = "--column source=von --column target=nach --column path=weg --skip-bad-rows"


@pytest.mark.parametrize(
    "command",
    [
        "run --model oracle --suite zoo --tasks odd.csv",
        "suite create own --graph zoo --tasks odd.csv",
        "compare odd.csv odd.csv --suite zoo",
        "report odd.csv --suite zoo --embedding-model none --out report",
    ],
)
def test_the_flags_are_the_same_on_every_command(command, zoo, cli):
    write("odd.csv", ODD)
    status, _, err = cli(f"{command} {FLAGS}")
    assert status == 0
    assert "odd.csv: skipped 1 of 3 rows as bad. The first is row 3: There is no page 'Cow'" in err


def test_python_takes_them_too_and_a_skipped_pair_shifts_no_id(zoo):
    columns = {"source": "von", "target": "nach"}
    harness.run("oracle", suite="zoo", tasks=write("odd.csv", ODD), columns=columns, skip_bad_rows=True)
    assert [game.task_id for game in episodes("runs")] == ["custom-000", "custom-002"]


def test_an_edge_list_takes_the_flags(cli):
    write("links.csv", "n,von,nach\n1,A,B\n2,B\n3,B,A\n")
    status, _, err = cli(f"suite create own --graph links.csv {FLAGS}")
    assert status == 0
    assert "skipped 1 of 3 rows" in err
    assert links_of(open_suite("own").graph) == {("A", "B"), ("B", "A")}


@pytest.mark.parametrize("written", [lines, json.dumps])
def test_an_edge_list_with_two_sources_says_which_is_read(written, cli):
    write("links.jsonl", written([{"source": "wiki", "title": a, "links": [b]} for a, b in ["AB", "BA"]]))
    assert "give --column source=title" in cli("suite create own --graph links.jsonl").err
    assert cli("suite create own --graph links.jsonl --column source=title").status == 0


def test_pages_called_source_and_target_are_no_columns():
    graph = {"Source": ["Target"], "Target": ["End"], "End": ["Source"]}
    assert read(write("graph.json", json.dumps(graph)))[1] == {(a, b) for a, [b] in graph.items()}


def test_a_percent_sign_of_a_title_is_not_decoded():
    assert read(write("links.csv", "source,target\n100%25 Pure,50%\n"))[0] == ["100%25 Pure", "50%"]


@pytest.mark.parametrize("block", [9, 1 << 20])
def test_quotes_in_a_tab_separated_edge_list_do_not_depend_on_blocks(block, monkeypatch):
    monkeypatch.setattr(stream, "BLOCK", block)
    text = 'source\ttarget\n\n"A;B"\t"Open\n\nShut"\tC\n'
    assert read(write("links.tsv", text))[1] == {('"A;B"', '"Open'), ('Shut"', "C")}
