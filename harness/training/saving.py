"""The text environment's games as a run. Their replies go through a run's own loop, which writes the records."""

import secrets
import shutil
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from harness.calls.asking import WORDING
from harness.calls.scripted import OutOfReplies, ScriptedModel
from harness.engine.background import run_in_background
from harness.errors import InputError
from harness.files import move
from harness.game.session import GiveUp
from harness.players.base import Choice, Turn
from harness.players.llm import LLM, LLMOptions
from harness.players.prompts import DEFAULT, Prompter
from harness.players.ready import ReadyPlayer
from harness.players.settings import label_of, settings_of
from harness.records import Constraint, Episode, PlayerInfo, Reply, Run, SplitPlan, protocol_hash
from harness.store.placing import place
from harness.store.writer import Writer
from harness.training.pool import Pool, Start
from harness.work.playing import Playing

WORDED_FOR: Constraint = "grammar"  # This picks the wording that asks for a bare answer.


class Played(NamedTuple):
    """A game of the environment, as its start and the replies that it got."""

    start: Start
    replies: tuple[str, ...]

    def __deepcopy__(self, _: object) -> "Played":
        return self


class _Leaving(LLM):
    """The usual player, which gives up where the replies end before the game does."""

    async def choose(self, turn: Turn) -> Choice:
        try:
            return await super().choose(turn)
        except OutOfReplies:
            return GiveUp("gave_up")


def unnamed_player(prompt: str, answer: str) -> tuple[ReadyPlayer, Prompter]:
    """The player of the text environment, whose model is named only when its games are saved."""
    options = LLMOptions.model_validate({"prompt": prompt, "answer": answer})
    player = _Leaving(options, WORDED_FOR)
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
    player = replace(
        player, label=name + player.label, info=player.info.replace(name=name, revision=revision)
    )
    by_seed: defaultdict[int, list[Played]] = defaultdict(list)
    for game in _distinct(played):
        by_seed[game.start.seed].append(game)
    runs = [_run_of(pool, player, [game.start for game in games]) for games in by_seed.values()]
    folders = [folder for _, folder in place(runs, out)]
    with _all_or_none(out, folders) as drafts:
        for run, draft, games in zip(runs, drafts, by_seed.values(), strict=True):
            with closing(Writer[Run, Episode](draft, run)) as writer:
                list(writer.recover())
                run_in_background(_write(writer, pool, player, games))
                if not writer.flush():
                    raise OSError(f"The games could not be written to {out}.")
    return folders


@contextmanager
def _all_or_none(out: Path, folders: Sequence[Path]) -> Iterator[list[Path]]:
    """A draft for each new folder of `out`. They take their places once the block ends without an error."""
    with ExitStack() as undo:
        for parent in reversed([out, *out.parents]):
            if not parent.exists():
                parent.mkdir(exist_ok=True)
                undo.callback(_remove_if_empty, parent)
        # The drafts lie too deep to be found as runs, even after a kill.
        with TemporaryDirectory(prefix=".saving-", dir=out) as staging:
            drafts = [Path(staging, folder.name) for folder in folders]
            yield drafts
            for draft, folder in zip(drafts, folders, strict=True):
                move(draft, folder)
                undo.callback(shutil.rmtree, folder)
        undo.pop_all()


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()


async def _write(writer: Writer[Run, Episode], pool: Pool, player: ReadyPlayer, games: list[Played]) -> None:
    for batch in pool.distances.batches(games, lambda game: game.start.task.target):
        for (start, replies), _ in batch:
            said = (
                Reply(text=text, constraint="none") for text in replies
            )  # Their tokens and cost are unknown.
            model = ScriptedModel(said, WORDED_FOR, confirms_losses=True)
            writer.add(await Playing(player.player, model).to_the_end(pool.session(start)))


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
    return pool.games.header(player).replace(seed=starts[0].seed, constraint="none", splits=splits).rehashed()


def _plan_of(pool: Pool, split: str, starts: Sequence[Start]) -> SplitPlan:
    """The split's own tasks where --limit could have asked for these games, else only those that were played."""
    played = {start.task for start in starts}
    tasks = pool.games.run.splits[split].tasks if split in pool.games.run.splits else ()
    if set(tasks[: len(played)]) != played:
        tasks = tuple(sorted(played, key=lambda task: task.id))
    protocol = protocol_hash(pool.graph.hash, pool.rules, tasks)
    return SplitPlan(limit=len(played), trials=1, protocol=protocol, tasks=tasks)
