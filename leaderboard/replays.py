"""What the site loads when a model or a game is opened.

A page that is opened from disk may load scripts but not fetch files, so each piece is a script that hands
over its gzipped JSON. A game's piece holds its neighbours too, and each title and list of links once.
"""

import base64
import gzip
import hashlib
import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from harness.leaderboard.shapes import Entry
from harness.records import Episode, Reply

PIECE = 1_500_000  # characters, roughly, before compression


class Offer(NamedTuple):
    links: tuple[str, ...]
    closer: tuple[int, ...] = ()
    """The places, from 0, of the links that lead closer to the target."""


class Replays:
    def __init__(self, folder: Path) -> None:
        self.folder = folder / "replays"
        self.folder.mkdir()
        self.lists: dict[str, str] = {}
        """By the path of an entry's games: the piece that lists them."""

    @contextmanager
    def of(self, entry: Entry) -> Iterator[Callable[[Episode, Sequence[Offer]], None]]:
        """A function that takes each game, with an offer for each step if the graph is at hand."""
        listed: list[list[Any]] = []
        names: list[str] = []
        piece = _Piece()

        def add(episode: Episode, offers: Sequence[Offer]) -> None:
            nonlocal piece
            if piece.size > PIECE:
                names.append(self._write(piece.contents()))
                piece = _Piece()
            facts = ("task_id", "trial", "source", "target", "shortest", "outcome", "moves", "revisits")
            bill = (episode.usage.total, episode.cost_usd)
            listed.append([*(getattr(episode, name) for name in facts), *bill, len(names), len(piece.games)])
            piece.add(episode, offers)

        yield add
        names.append(self._write(piece.contents()))
        self.lists[entry.games.path] = self._write({"games": listed, "pieces": names})

    def _write(self, contents: object) -> str:
        data = json.dumps(contents, separators=(",", ":")).encode()
        name = hashlib.sha256(data).hexdigest()[:16]
        packed = base64.b64encode(gzip.compress(data, 6, mtime=0))
        (self.folder / f"{name}.js").write_bytes(b'arrived("%s","%s")\n' % (name.encode(), packed))
        return name


class _Piece:
    def __init__(self) -> None:
        self.titles: dict[str, int] = {}
        self.lists: dict[tuple[str, ...], int] = {}
        self.games: list[dict[str, Any]] = []
        self.size = 0

    def add(self, episode: Episode, offers: Sequence[Offer]) -> None:
        steps = []
        offers = offers or [Offer(step.offered) for step in episode.steps]
        for step, offer in zip(episode.steps, offers, strict=True):
            if offer.links not in self.lists:
                self.lists[offer.links] = len(self.lists)
                self.size += 20 * len(offer.links)
            self.size += 30 + sum(40 + len(reply.text) + len(reply.reasoning) for reply in step.replies)
            counts = (step.offered_count, step.link_count)
            choice = "back" if step.kind == "back" else step.choice
            replies = [_reply(reply) for reply in step.replies]
            steps.append([choice, step.distance, *counts, self.lists[offer.links], offer.closer, replies])
        self.games.append(
            {"path": self._ids(episode.path), "best": self._ids(episode.shortest_path), "steps": steps}
        )

    def contents(self) -> dict[str, Any]:
        lists = [self._ids(links) for links in self.lists]
        return {"titles": list(self.titles), "lists": lists, "games": self.games}

    def _ids(self, titles: Sequence[str]) -> list[int]:
        return [self.titles.setdefault(title, len(self.titles)) for title in titles]


def _reply(reply: Reply) -> list[object]:
    return [reply.text, reply.reasoning, reply.status, reply.usage.input, reply.usage.output]
