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
from operator import attrgetter
from pathlib import Path
from typing import Any, NamedTuple

from pydantic_core import to_json

from harness.leaderboard.folder import Mismatch
from harness.leaderboard.shapes import Entry
from harness.records import Episode, Reply

PIECE = 1_500_000  # characters, roughly, before compression
FACTS = attrgetter("task_id", "trial", "source", "target", "shortest", "outcome", "moves", "revisits")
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
                done.append(self._write(piece.data()))
                piece = _Games()
            listed.append([*facts_of(episode), len(done), len(piece.games)])
            piece.add(episode, offers)

        yield add
        done.append(self._write(piece.data()))
        listing = {"games": listed, "pieces": [each.name for each in done]}
        done.append(self._write(json.dumps(listing, separators=(",", ":")).encode()))
        self.pieces[entry.games.path] = done

    def _write(self, data: bytes) -> Piece:
        piece = Piece(hashlib.sha256(data).hexdigest(), len(data))
        if self.folder is not None:
            (self.folder / "replays").mkdir(exist_ok=True)
            (self.folder / f"replays/{piece.name}.js").write_bytes(_script(piece.name, data))
        return piece


def facts_of(episode: Episode) -> list[Any]:
    """What a list says of a game."""
    return [*FACTS(episode), episode.usage.total, episode.cost_usd]


def piece_of(episode: Episode, offers: Sequence[Offer]) -> dict[str, Any]:
    """The contents of a piece that holds only this game."""
    piece = _Games()
    piece.add(episode, offers)
    return dict(json.loads(piece.data()))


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


class _Numbers(dict[str, int]):
    """Each title gets the next number when it is first met."""

    def __missing__(self, title: str) -> int:
        self[title] = number = len(self)
        return number

    def of(self, titles: Sequence[str]) -> list[int]:
        return list(map(self.__getitem__, titles))


class _Games:
    """A game is written out at once, since its many small lists would keep the garbage collector busy."""

    def __init__(self) -> None:
        self.titles = _Numbers()
        self.lists: dict[tuple[str, ...], int] = {}
        self.games: list[bytes] = []
        self.size = 0

    def add(self, episode: Episode, offers: Sequence[Offer]) -> None:
        steps = []
        offers = offers or [Offer(step.offered) for step in episode.steps]
        for step, (links, closer) in zip(episode.steps, offers, strict=True):
            if (number := self.lists.get(links)) is None:
                number = self.lists[links] = len(self.lists)
                self.size += 20 * len(links)
            replies = []
            for reply in step.replies:
                replies.append(_reply(reply))
                self.size += 40 + len(reply.said) + len(reply.reasoning)
            choice = "back" if step.kind == "back" else step.choice
            steps.append(
                [choice, step.distance, step.offered_count, step.link_count, number, closer, replies]
            )
            if step.peeks:  # Without any, the piece stays as a published one is.
                steps[-1].append([[peek.page, peek.offered_count, peek.offered] for peek in step.peeks])
                self.size += sum(40 + 20 * len(peek.offered) for peek in step.peeks)
        path, best = self.titles.of(episode.path), self.titles.of(episode.shortest_path)
        self.games.append(to_json({"path": path, "best": best, "steps": steps}))
        self.size += 30 * len(steps)

    def data(self) -> bytes:
        lists = to_json([self.titles.of(links) for links in self.lists])
        return b'{"titles":%b,"lists":%b,"games":[%b]}' % (
            to_json(list(self.titles)),
            lists,
            b",".join(self.games),
        )


def _reply(reply: Reply) -> list[object]:
    return [reply.said, reply.reasoning, reply.status, reply.usage.input, reply.usage.output]
