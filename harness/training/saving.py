"""The text environment's games as a run. Their replies go through a run's own loop, which writes the records."""

import secrets
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from harness.calls.asking import WORDING, judged
from harness.engine.background import run_in_background
from harness.errors import InputError
from harness.game.session import GiveUp
from harness.players.base import Choice, Turn
from harness.players.llm import LLM, LLMOptions
from harness.players.prompts import DEFAULT, Prompter
from harness.players.ready import ReadyPlayer
from harness.players.settings import label_of, settings_of
from harness.providers.question import Question
from harness.records import Constraint, Episode, PlayerInfo, Reply, Run, SplitPlan, protocol_hash
from harness.store.placing import place
from harness.store.reader import GAMES
from harness.store.writer import Writer
from harness.training.pool import Pool, Start
from harness.work.playing import Playing


class Played(NamedTuple):
    start: Start
    replies: tuple[str, ...]

    def __deepcopy__(self, _: object) -> "Played":
        return self


class _Left(Exception):
    """The replies end before the game does."""


class _Leaving(LLM):
    async def choose(self, turn: Turn) -> Choice:
        try:
            return await super().choose(turn)
        except _Left:
            return GiveUp("gave_up")


class _Replies:
    """A model that says again what was said. Its tokens and its cost are unknown."""

    name = ""
    constraint: Constraint = "grammar"  # This picks the wording that asks for a bare answer.

    def __init__(self, replies: Iterable[str]) -> None:
        self._replies = iter(replies)

    async def call(self, question: Question) -> Reply:
        if (text := next(self._replies, None)) is None:
            raise _Left
        return judged(question, Reply(text=text, constraint="none" if question.options else None))

    async def confirm(self) -> None:
        pass


def unnamed_player(prompt: str, answer: str) -> tuple[ReadyPlayer, Prompter]:
    """The player of the text environment, whose model is named only when its games are saved."""
    options = LLMOptions.model_validate({"prompt": prompt, "answer": answer})
    player = _Leaving(options, _Replies.constraint)
    settings, changed = settings_of([options])
    if (text := player.prompter.template.text) != DEFAULT:
        changed["prompt"] = Path(prompt).name
    # The replies come from the user's code, which may do more than ask a model.
    info = PlayerInfo(name="", kind="custom", settings=settings, prompt=text, wording=WORDING)
    return ReadyPlayer(label_of("", changed), info, player), player.prompter


def save_games(
    pool: Pool, player: ReadyPlayer, model: str, played: Sequence[Played], out: Path
) -> list[Path]:
    if not isinstance(model, str) or not model.strip() or "?" in model:
        raise InputError(
            f"{model!r} can't name a model. Give a name such as my-policy, with no question mark."
        )
    # Nothing here can tell one set of weights from another, so no save is taken for an earlier one.
    name, revision = f"env/{model}", f"unknown {secrets.token_hex(8)}"
    player = replace(player, label=name + player.label, info=player.info.but(name=name, revision=revision))
    by_seed: defaultdict[int, list[Played]] = defaultdict(list)
    for game in _distinct(played):
        by_seed[game.start.seed].append(game)
    runs = [_run_of(pool, player, [game.start for game in games]) for games in by_seed.values()]
    folders = [folder for _, folder in place([(GAMES, run) for run in runs], out)]
    for run, folder, games in zip(runs, folders, by_seed.values(), strict=True):
        with closing(Writer(GAMES, folder, run)) as writer:
            list(writer.recover(lambda reply: reply))
            run_in_background(_write(writer, pool, player, games))
    return folders


async def _write(writer: Writer[Run, Episode], pool: Pool, player: ReadyPlayer, games: list[Played]) -> None:
    for batch in pool.distances.batches(games, lambda game: game.start.task.target):
        for (start, replies), _ in batch:
            writer.add(await Playing(player.player, _Replies(replies)).to_the_end(pool.session(start)))


def _distinct(played: Iterable[Played]) -> Iterable[Played]:
    """A split holds each game once, so one that is played again goes into a split such as easy-2."""
    plays: Counter[Start] = Counter()
    for start, replies in played:
        plays[start] += 1
        split = start.split if plays[start] == 1 else f"{start.split}-{plays[start]}"
        yield Played(start._replace(split=split), replies)


def _run_of(pool: Pool, player: ReadyPlayer, starts: Sequence[Start]) -> Run:
    splits = {
        split: _plan_of(pool, split, [start for start in starts if start.split == split])
        for split in dict.fromkeys(start.split for start in starts)
    }
    fields = pool.games.header_fields(player) | {"seed": starts[0].seed, "constraint": "none"}
    return Run(**fields, rules=pool.rules, splits=splits).rehashed()


def _plan_of(pool: Pool, split: str, starts: Sequence[Start]) -> SplitPlan:
    """The split's own tasks where --limit could have asked for these games, else only those that were played."""
    played = {start.task for start in starts}
    tasks = pool.games.splits[split].tasks if split in pool.games.splits else ()
    if set(tasks[: len(played)]) != played:
        tasks = tuple(sorted(played, key=lambda task: task.id))
    protocol = protocol_hash(pool.graph.hash, pool.rules, tasks)
    return SplitPlan(limit=len(played), trials=1, protocol=protocol, tasks=tasks)
