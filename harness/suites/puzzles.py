"""Draw puzzles: pages near a target on which few of the links lead closer."""

import numpy as np
from numpy.typing import NDArray

from harness.errors import InputError
from harness.game.puzzle import leads_closer
from harness.game.rules import Chance, Game, Setup
from harness.graph import Distances
from harness.graph.distances import BATCH
from harness.leaderboard.metrics import PUZZLE_DISTANCES
from harness.records import Rules, Task

MIN_LINKS = 5
LINKS_FOR_EACH_RIGHT_ONE = 3  # At most a third of the links may lead closer.
MAX_DRAWS = 500  # draws for one puzzle


def sample_puzzles(distances: Distances, rules: Rules, size: int, seed: int) -> list[Task]:
    """Draw `size` puzzles. Each has its own draws, so a larger sample begins with the smaller one."""
    from harness.graph.build import largest_component, matrix_of

    graph = distances.graph
    inside = largest_component(matrix_of(graph))
    pages = np.flatnonzero(inside)
    found: dict[int, Task] = {}
    for first in range(0, size, BATCH):
        left = range(first, min(first + BATCH, size))
        for draw in range(MAX_DRAWS):
            chances = {n: Chance(seed, f"puzzle-{n:04}", 0) for n in left if n not in found}
            targets = {
                n: int(pages[int(c.fraction(draw, "target") * len(pages))]) for n, c in chances.items()
            }
            known = distances.to_each(targets.values())
            for n, target in targets.items():
                setup = Setup(graph, rules, target, known[target], chances[n])
                if task := _drawn(setup, inside, PUZZLE_DISTANCES[n % len(PUZZLE_DISTANCES)], draw):
                    found[n] = task
            if not chances:
                break
        if any(n not in found for n in left):
            raise InputError(
                f"This graph has too few pages that offer {MIN_LINKS} links or more, of which few lead closer. "
                "Use a larger suite, or a higher --max-links."
            )
    return [found[n] for n in range(size)]


def _drawn(setup: Setup, inside: NDArray[np.bool_], distance: int, draw: int) -> Task | None:
    sources = np.flatnonzero((setup.distances == distance) & inside)
    if not len(sources):
        return None
    source = sources[int(setup.chance.fraction(draw, "source") * len(sources))]
    game = Game(setup, (int(source),))
    if len(game.offer) < max(MIN_LINKS, LINKS_FOR_EACH_RIGHT_ONE * leads_closer(game).sum()):
        return None
    titles = setup.graph.titles
    return Task(
        id=setup.chance.task_id, source=titles[game.page], target=titles[setup.target], shortest=distance
    )
