"""What the site loads when a model or a game is opened.

A page that is opened from disk may load scripts but not fetch files, so each piece is a script that hands
over its gzipped JSON. A game's piece holds its neighbours too, and each title and list of links once.
"""

import base64
import gzip
import hashlib
import re
import zlib
from collections.abc import Sequence
from contextlib import suppress
from operator import attrgetter
from pathlib import Path
from typing import Any, NamedTuple

from pydantic_core import to_json

from harness.errors import VerificationError
from harness.records import Episode, Reply

PIECE = 1_500_000  # characters, roughly, before compression
FACTS = attrgetter("task_id", "trial", "source", "target", "shortest", "outcome", "moves", "revisits")
SCRIPT = re.compile(rb'arrived\("(\w+)","([A-Za-z0-9+/]+=*)"\)\s*')


class Offer(NamedTuple):
    """The links on offer at a step, as a replay shows them."""

    links: tuple[str, ...]
    closer: tuple[int, ...] = ()
    """The places, from 0, of the links that lead closer to the target."""


class Piece(NamedTuple):
    """A file of replays, known by the hash and size of its JSON, since gzip's own bytes depend on its build."""

    sha256: str
    size: int

    @property
    def name(self) -> str:
        return self.sha256[:16]


class ReplayWriter:
    """Packs the games of one file into pieces. Without a folder to write to, it only works out their hashes."""

    def __init__(self, folder: Path | None) -> None:
        self._folder = folder
        self._listed: list[list[Any]] = []
        self._done: list[Piece] = []
        self._games = _Games()

    def add(self, episode: Episode, offers: Sequence[Offer]) -> None:
        """Take a game, with an offer for each step if the graph is at hand."""
        if self._games.size > PIECE:
            self._write(self._games.data())
            self._games = _Games()
        self._listed.append([*facts_of(episode), len(self._done), len(self._games.games)])
        self._games.add(episode, offers)

    def finish(self) -> list[Piece]:
        """All the pieces. The last one lists the games."""
        self._write(self._games.data())
        self._write({"games": self._listed, "pieces": [piece.name for piece in self._done]})
        return self._done

    def _write(self, contents: object) -> None:
        data = to_json(contents)
        piece = Piece(hashlib.sha256(data).hexdigest(), len(data))
        self._done.append(piece)
        if self._folder is not None:
            (self._folder / "replays").mkdir(exist_ok=True)
            (self._folder / f"replays/{piece.name}.js").write_bytes(_script(piece.name, data))


def facts_of(episode: Episode) -> list[Any]:
    """What a list says of a game."""
    return [*FACTS(episode), episode.usage.total, episode.cost_usd]


def piece_of(episode: Episode, offers: Sequence[Offer]) -> dict[str, Any]:
    """The contents of a piece that holds only this game."""
    piece = _Games()
    piece.add(episode, offers)
    return piece.data()


def script_of(name: str, contents: object) -> bytes:
    return _script(name, to_json(contents))


def _script(name: str, data: bytes) -> bytes:
    return b'arrived("%s","%s")\n' % (name.encode(), base64.b64encode(gzip.compress(data, 6, mtime=0)))


def check_piece(folder: Path, piece: Piece) -> None:
    """Raises unless the file hands over that piece, and does nothing else."""
    path = f"replays/{piece.name}.js"
    if not (folder / path).is_file():
        raise VerificationError(f"{path} is missing")
    with (folder / path).open("rb") as file, suppress(ValueError, zlib.error):
        script = SCRIPT.fullmatch(file.read(2 * piece.size + 1000))
        if script and script[1].decode() == piece.name and not file.read(1):
            unpacker = zlib.decompressobj(16 + zlib.MAX_WBITS)
            data = unpacker.decompress(base64.b64decode(script[2]), piece.size + 1)
            if unpacker.eof and not unpacker.unused_data and hashlib.sha256(data).hexdigest() == piece.sha256:
                return
    raise VerificationError(f"{path} does not show the games that are in data/")


class _Games:
    """The games of one piece. Titles and lists of links are stored once, and named by their numbers."""

    def __init__(self) -> None:
        self.titles: dict[str, int] = {}
        self.lists: dict[tuple[str, ...], int] = {}
        self.games: list[dict[str, Any]] = []
        self.size = 0

    def add(self, episode: Episode, offers: Sequence[Offer]) -> None:
        steps = []
        offers = offers or [Offer(step.offered) for step in episode.steps]
        for step, (links, closer) in zip(episode.steps, offers, strict=True):
            if links not in self.lists:
                self.lists[links] = len(self.lists)
                self.size += 20 * len(links)
            choice = "back" if step.kind == "back" else step.choice
            counts = [step.distance, step.offered_count, step.link_count]
            peeks = [[peek.page, peek.offered_count, peek.offered] for peek in step.peeks]
            steps.append([choice, *counts, self.lists[links], closer, [*map(_reply, step.replies)], peeks])
            self.size += 30 + sum(40 + len(reply.said) + len(reply.reasoning) for reply in step.replies)
            self.size += sum(40 + 20 * len(peek.offered) for peek in step.peeks)
        path, best = self._numbers(episode.path), self._numbers(episode.shortest_path)
        game: dict[str, Any] = {"path": path, "best": best, "steps": steps}
        if episode.backlinks:
            game["backlinks"] = episode.backlinks
        if episode.invented:
            game["invented"] = {title.real: title.shown for title in episode.invented}
        self.games.append(game)
        self.size += 20 * len(episode.backlinks) + 40 * len(episode.invented)

    def data(self) -> dict[str, Any]:
        lists = [self._numbers(links) for links in self.lists]
        return {"titles": list(self.titles), "lists": lists, "games": self.games}

    def _numbers(self, titles: Sequence[str]) -> list[int]:
        return [self.titles.setdefault(title, len(self.titles)) for title in titles]


def _reply(reply: Reply) -> list[object]:
    return [reply.said, reply.reasoning, reply.status, reply.usage.input, reply.usage.output]
