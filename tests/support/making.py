"""Small graphs and suites for tests."""

from pathlib import Path

from harness.graph import Distances
from harness.graph.build import Draft
from harness.leaderboard.standings import Entrant
from harness.leaderboard.tally import Tally
from harness.records import Episode, PlayerInfo, Spend, SuiteInfo, Task
from harness.store.folders import find_folders
from harness.store.kinds import GAMES
from harness.suites.suite import Suite, write_suite


def make_graph(folder, links):
    """`links` maps a title to the titles that it links to. Page order is the order of first mention."""
    titles = list(dict.fromkeys([*links, *(title for linked in links.values() for title in linked)]))
    ids = {title: page for page, title in enumerate(titles)}
    pairs = [(ids[source], ids[target]) for source, linked in links.items() for target in linked]
    return Draft.from_links(titles, *zip(*pairs, strict=True)).write(Path(folder))


def make_suite(folder, links, pairs, split="easy"):
    folder = Path(folder)
    graph = make_graph(folder / "graph", links)
    distances = Distances(graph)
    tasks = [
        Task(
            id=f"{split}-{n:03}", source=a, target=b, shortest=int(distances.to(graph.page(b))[graph.page(a)])
        )
        for n, (a, b) in enumerate(pairs)
    ]
    write_suite(folder, SuiteInfo(name=folder.name), graph, {split: tasks})
    return Suite.at(folder.resolve())


def game(outcome):
    """A game of one move."""
    return Episode(
        split="easy",
        task_id="0",
        trial=0,
        source="A",
        target="B",
        shortest=1,
        revisits=0,
        first_loop_step=None,
        most_visits=1,
        recovered=False,
        steps=(),
        shortest_path=("A", "B"),
        path=("A", "B" if outcome == "reached" else "C"),
        outcome=outcome,
        usage=Spend().usage,
        cost_usd=0,
    )


def entrant(label, wins, trials=1, **player):
    """A player that wins or loses each task, in every one of its trials."""
    tally = Tally(GAMES.metrics)
    for task, won in enumerate(wins):
        for _ in range(trials):
            tally.add(game("reached" if won else "step_limit"), str(task))
    return Entrant(label, PlayerInfo(**{"name": label, "kind": "baseline"} | player), tally, partial=False)


def episodes(folder):
    """Of the one run in a folder, in task order."""
    [stored] = find_folders(Path(folder), [GAMES])
    return sorted(stored.records(), key=lambda episode: episode.key)


def games(folder):
    """What must be equal between two runs of the same games."""
    return [(episode.key, episode.path, episode.outcome, episode.steps) for episode in episodes(folder)]


def moves(folder):
    return [(game.key, game.path, game.outcome) for game in episodes(folder)]


def people_play(suite, paths, target=None):
    """Gives the suite people's games, in the files of Wikispeedia. Without a target, each is won."""
    finished, unfinished = [], []
    for path in paths:
        line = "someone\t0\t0\t" + ";".join(map(encoded, path))
        if target in (None, path[-1]):
            finished.append(f"{line}\t1\n")
        else:
            unfinished.append(f"{line}\t{encoded(target)}\trestart\n")
    (suite.folder / "paths_finished.tsv").write_text("".join(finished))
    (suite.folder / "paths_unfinished.tsv").write_text("".join(unfinished))


def encoded(title):
    """A title as Wikispeedia's files spell it."""
    return "".join(f"%{byte:02X}" for byte in title.encode())
