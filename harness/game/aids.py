"""What `--backlinks` and `--map` show. Both follow from the seed, and stay the same for a whole game."""

from collections.abc import Iterator
from itertools import count

import numpy as np

from harness.game.rules import Chance, Setup
from harness.graph.store import Pages

DRAWS = 1024  # made at a time. Stored prompts depend on it.


def draw_backlinks(setup: Setup) -> Pages:
    """Some pages that link to the target, in the order of their shown titles."""
    pages = setup.graph.backlinks.of(setup.target)
    order = setup.chance.words(0, "backlinks", len(pages)).argsort(kind="stable")
    return setup.alphabetical(pages[order[: setup.rules.backlinks]])


def draw_map(setup: Setup, source: int) -> dict[int, Pages]:
    """Each page of the map, with its links on offer that stay on the map. All are in the order of the shown titles."""
    draws = _draws(setup.chance)
    grown = _grown(setup, _shortest_path(setup, source, draws), draws)
    pages = setup.alphabetical(np.array(grown, np.int32))
    places = {page: place for place, page in enumerate(pages.tolist())}
    lines = {}
    for page in places:
        offered = setup.nearest(setup.graph.links.of(page)).tolist()
        lines[page] = pages[sorted(places[link] for link in offered if link in places)]
    return lines


def _draws(chance: Chance) -> Iterator[int]:
    for batch in count():
        yield from chance.words(batch, "map", DRAWS).tolist()


def _shortest_path(setup: Setup, source: int, draws: Iterator[int]) -> list[int]:
    """One that takes only links that are on offer."""
    path = [source]
    for remaining in reversed(range(int(setup.distances[source]))):
        offered = setup.nearest(setup.graph.links.of(path[-1]))
        closer = offered[setup.distances[offered] == remaining]
        path.append(closer.item(next(draws) % len(closer)))
    return path


def _grown(setup: Setup, path: list[int], draws: Iterator[int]) -> list[int]:
    """Add a random neighbour of a random page, until the map is full or no page has a neighbour left."""
    pages, growing = set(path), list(path)
    while growing and len(pages) < setup.rules.map:
        page = growing[next(draws) % len(growing)]
        links, backlinks = setup.graph.links.of(page), setup.graph.backlinks.of(page)
        place = next(draws) % (len(links) + len(backlinks))
        neighbour = links.item(place) if place < len(links) else backlinks.item(place - len(links))
        if neighbour not in pages:
            pages.add(neighbour)
            growing.append(neighbour)
        elif pages.issuperset(links.data) and pages.issuperset(backlinks.data):
            growing.remove(page)
    return list(pages)
