"""Do puzzles rank players as their games do, and in how many fewer calls? docs/reference/puzzles.md has the method."""

import json
import math
from collections.abc import Iterable, Iterator
from itertools import combinations
from pathlib import Path
from statistics import median
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import stats

from benchmarks.measure import HARNESS, Figure, timed
from harness.leaderboard.metrics import at_first_try
from harness.leaderboard.statistics import ALPHA, paired_test
from harness.store.folders import find_folders
from harness.store.kinds import GAMES, PUZZLES

OWN = Path(__file__).with_name("puzzle_players.py")
DIMENSIONS = (8, 24, 96)
MODELS = ("HuggingFaceTB/SmolLM2-135M-Instruct", "distilbert/distilgpt2", "openai-community/gpt2")
CONTROL = f"{OWN}:MostLinks"
BY_MEMORY = {
    "none": [
        *(f"hf/{model}?answer=likelihood" for model in MODELS),
        *(f"{OWN}:BlurredForgetful?dimensions={n}" for n in DIMENSIONS),
        "semantic",
        "random",
    ],
    "visited pages": [
        *(f"{OWN}:Blurred?dimensions={n}" for n in DIMENSIONS),
        "semantic-unvisited",
        "semantic-epsilon",
        "semantic-epsilon?epsilon=0.4",
        "semantic-fallback",
        "betweenness-then-semantic",
        CONTROL,
    ],
}


class Measure(NamedTuple):
    values: NDArray[np.float64]
    """One for each game or puzzle, in an order that all players share."""
    calls: float
    """For one of them."""


class Measured(NamedTuple):
    label: str
    memory: str
    measures: dict[str, Measure]

    def mean(self, name: str) -> float:
        return float(self.measures[name].values.mean())


def puzzles_against_games(scratch: Path) -> Iterator[Figure]:
    played, asked = (_results(work, scratch) for work in ("run", "puzzles"))
    labels = {_label(model): memory for memory, models in BY_MEMORY.items() for model in models}
    yield from figures(
        [_measured(label, memory, played[label], asked[label]) for label, memory in labels.items()]
    )


def figures(players: list[Measured]) -> Iterator[Figure]:
    lines = [
        f"{player.label}: " + ", ".join(f"{name} {player.mean(name):.1%}" for name in player.measures)
        for player in sorted(players, key=lambda player: -player.mean("games"))
    ]
    yield Figure("Players", "\n    ".join(lines), len(players), "players", at_least=15)
    games = [player.mean("games") for player in players]
    for name, goal in (("solved", 0.9), ("first_try", None)):
        rho = stats.spearmanr(games, [player.mean(name) for player in players]).statistic
        yield Figure(f"Ranks by {name} against ranks by games", "Over all players.", rho, "Spearman", goal)

    apart = [(a, b) for a, b in combinations(players, 2) if paired_test(list(_leads(a, b, "games"))) < ALPHA]
    yield _saving("solved", "that the games separate", apart, 3)
    yield _saving("first_try", "that the games separate", apart, None)
    alike = [(a, b) for a, b in apart if a.memory == b.memory]
    yield _saving("first_try", "that the games separate, and that remember alike", alike, 10)
    scoring = [player for player in players if "probability" in player.measures]
    yield _saving("probability", "of language models", combinations(scoring, 2), 10)


def _label(model: str) -> str:
    return model.replace(str(OWN), OWN.name)


def _results(work: str, scratch: Path) -> dict[str, Path]:
    """Each player's run, by its label. One that is finished in the scratch folder makes no call."""
    models = (f"--model={model}" for models in BY_MEMORY.values() for model in models)
    done = timed(*HARNESS, work, "--suite", "foldoc", *models, "--out", scratch / "puzzles", "--json")
    return {result["model"]: Path(result["run"]) for result in json.loads(done.out)["results"]}


def _measured(label: str, memory: str, played: Path, asked: Path) -> Measured:
    games = sorted(find_folders(played, [GAMES])[0].records(), key=lambda game: game.key)
    answers = sorted(find_folders(asked, [PUZZLES])[0].records(), key=lambda answer: answer.id)
    measures = {
        "games": _measure([game.won for game in games], [len(game.steps) for game in games]),
        "solved": _measure([a.solved for a in answers], [len(a.steps) for a in answers]),
        "first_try": _measure([at_first_try(a) for a in answers], [1]),
    }
    if all(answer.probability is not None for answer in answers):
        measures["probability"] = _measure([a.probability or 0 for a in answers], [1])
    return Measured(label + " (control)" * (label == _label(CONTROL)), memory, measures)


def _measure(values: list[float], calls: list[int]) -> Measure:
    return Measure(np.array(values, float), float(np.mean(calls)))


def _leads(a: Measured, b: Measured, name: str) -> NDArray[np.float64]:
    return a.measures[name].values - b.measures[name].values


def _calls(a: Measured, b: Measured, name: str) -> float:
    """Those after which the mean lead is one standard error. Any level and power multiply it by a constant."""
    leads = _leads(a, b, name)
    items = float(leads.var(ddof=1) / leads.mean() ** 2) if leads.mean() else math.inf
    return items * (a.measures[name].calls + b.measures[name].calls)


def _saving(name: str, which: str, pairs: Iterable[tuple[Measured, Measured]], goal: float | None) -> Figure:
    """A pair that puzzles tie, or put in the other order, saves nothing and counts as 0."""
    ratios = [
        _calls(a, b, "games") / _calls(a, b, name)
        if _leads(a, b, name).mean() * _leads(a, b, "games").mean() > 0
        else 0.0
        for a, b in pairs
    ]
    low, high = np.quantile(ratios, [0.25, 0.75])
    detail = (
        f"The median of {len(ratios)} pairs {which}. Quartiles {low:.1f} and {high:.1f}; "
        f"{ratios.count(0)} tied or in the other order."
    )
    return Figure(f"Fewer calls by {name}", detail, median(ratios), at_least=goal)
