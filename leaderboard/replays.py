"""What the site loads when a model or a game is opened.

A page that is opened from disk may load scripts but not fetch files, so each piece is a script that hands
over its gzipped JSON. A game's piece holds its neighbours too, and each title and list of links once.
"""

import base64
import gzip
import hashlib
import json
import re
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from harness.leaderboard.folder import Mismatch
from harness.leaderboard.shapes import Entry
from harness.records import Episode, Reply

PIECE = 1_500_000  # characters, roughly, before compression
SCRIPT = re.compile(rb'arrived\("(\w+)","([A-Za-z0-9+/]+=*)"\)\s*')


class Offer(NamedTuple):
    links: tuple[str, ...]
    closer: tuple[int, ...] = ()
    """The places, from 0, of the links that lead closer to the target."""


class Piece(NamedTuple):
    """Of its JSON, since gzip's own bytes depend on its build."""

    sha256: str
    size: int

    @property
    def name(self) -> str:
        return self.sha256[:16]


class Replays:
    """Without a folder to write to, it only works out what the pieces would be."""

    def __init__(self, folder: Path | None = None) -> None:
        self.folder = folder
        self.pieces: dict[str, list[Piece]] = {}
        """By the path of an entry's games. The last piece lists them."""

    @property
    def lists(self) -> dict[str, str]:
        return {path: pieces[-1].name for path, pieces in self.pieces.items()}

    @contextmanager
    def of(self, entry: Entry) -> Iterator[Callable[[Episode, Sequence[Offer]], None]]:
        """A function that takes each game, with an offer for each step if the graph is at hand."""
        listed: list[list[Any]] = []
        done: list[Piece] = []
        piece = _Games()

        def add(episode: Episode, offers: Sequence[Offer]) -> None:
            nonlocal piece
            if piece.size > PIECE:
                done.append(self._write(piece.contents()))
                piece = _Games()
            listed.append([*facts_of(episode), len(done), len(piece.games)])
            piece.add(episode, offers)

        yield add
        done.append(self._write(piece.contents()))
        done.append(self._write({"games": listed, "pieces": [each.name for each in done]}))
        self.pieces[entry.games.path] = done

    def _write(self, contents: object) -> Piece:
        data = json.dumps(contents, separators=(",", ":")).encode()
        piece = Piece(hashlib.sha256(data).hexdigest(), len(data))
        if self.folder is not None:
            (self.folder / "replays").mkdir(exist_ok=True)
            (self.folder / f"replays/{piece.name}.js").write_bytes(_script(piece.name, data))
        return piece


def facts_of(episode: Episode) -> list[Any]:
    """What a list says of a game."""
    facts = ("task_id", "trial", "source", "target", "shortest", "outcome", "moves", "revisits")
    return [*(getattr(episode, name) for name in facts), episode.usage.total, episode.cost_usd]


def piece_of(episode: Episode, offers: Sequence[Offer]) -> dict[str, Any]:
    """The contents of a piece that holds only this game."""
    piece = _Games()
    piece.add(episode, offers)
    return piece.contents()


def script_of(name: str, contents: object) -> bytes:
    return _script(name, json.dumps(contents).encode())


def _script(name: str, data: bytes) -> bytes:
    return b'arrived("%s","%s")\n' % (name.encode(), base64.b64encode(gzip.compress(data, 6, mtime=0)))


def check_piece(folder: Path, piece: Piece) -> None:
    """Raises unless the file hands over that piece, and does nothing else."""
    path = f"replays/{piece.name}.js"
    if not (folder / path).is_file():
        raise Mismatch(f"{path} is missing")
    with (folder / path).open("rb") as file, suppress(ValueError, zlib.error):
        script = SCRIPT.fullmatch(file.read(2 * piece.size + 1000))
        if script and script[1].decode() == piece.name and not file.read(1):
            unpacker = zlib.decompressobj(16 + zlib.MAX_WBITS)
            data = unpacker.decompress(base64.b64decode(script[2]), piece.size + 1)
            if unpacker.eof and not unpacker.unused_data and hashlib.sha256(data).hexdigest() == piece.sha256:
                return
    raise Mismatch(f"{path} does not show the games that are in data/")


class _Games:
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
            self.size += 30 + sum(40 + len(reply.said) + len(reply.reasoning) for reply in step.replies)
            counts = (step.offered_count, step.link_count)
            choice = "back" if step.kind == "back" else step.choice
            replies = [_reply(reply) for reply in step.replies]
            steps.append([choice, step.distance, *counts, self.lists[offer.links], offer.closer, replies])
            if step.peeks:  # Without any, the piece stays as a published one is.
                steps[-1].append([[peek.page, peek.offered_count, peek.offered] for peek in step.peeks])
                self.size += sum(40 + 20 * len(peek.offered) for peek in step.peeks)
        self.games.append(
            {"path": self._ids(episode.path), "best": self._ids(episode.shortest_path), "steps": steps}
        )

    def contents(self) -> dict[str, Any]:
        lists = [self._ids(links) for links in self.lists]
        return {"titles": list(self.titles), "lists": lists, "games": self.games}

    def _ids(self, titles: Sequence[str]) -> list[int]:
        return [self.titles.setdefault(title, len(self.titles)) for title in titles]


def _reply(reply: Reply) -> list[object]:
    return [reply.said, reply.reasoning, reply.status, reply.usage.input, reply.usage.output]
