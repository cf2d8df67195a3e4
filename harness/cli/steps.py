"""A game or a puzzle in the terminal, step by step."""

from collections.abc import Iterable, Sequence
from itertools import zip_longest

from rich.console import Console

from harness.calls.conversation import turn_of
from harness.calls.transcript import Transcript
from harness.leaderboard.formats import counted, in_words, money
from harness.players.prompts import first_number
from harness.providers.question import Message
from harness.records import Episode, PuzzleAnswer, Puzzles, Run, Step
from harness.terminal import plain
from harness.work.pending import PendingGame

SHOWN_SCORES = 3
ENDINGS = {
    "reached": "Reached the target",
    "step_limit": "Ran out of steps",
    "loop": "Stopped in a loop",
    "dead_end": "Hit a dead end",
    "no_answer": "Gave no valid answer",
    "gave_up": "Gave up",
    "blocked": "Was blocked by the vendor's filter",
    "context_full": "Filled the model's context",
}
CAUSES = {
    "missed_target": "The target was on offer, and was not taken.",
    "came_near": "It came within two links of the target.",
    "never_near": "It never came within two links of the target.",
}


class _Naming:
    """Writes a record's pages and links as its player saw them, beside their real titles unless those are hidden."""

    def __init__(self, run: Run | Puzzles, item: Episode | PuzzleAnswer, hides_real: bool = False) -> None:
        self._invented = {title.real: title.shown for title in item.invented}
        self._hides_real = hides_real
        self.first_number = first_number(run.player.prompt or "")

    def title(self, real: str) -> str:
        if real not in self._invented:
            return real
        return self._invented[real] if self._hides_real else f"{real} [{self._invented[real]}]"

    def joined(self, titles: Iterable[str], between: str) -> str:
        return between.join(map(self.title, titles))


def _print_heading(
    out: Console, run: Run | Puzzles, name: str, item: Episode | PuzzleAnswer, naming: _Naming
) -> None:
    pair = naming.joined([item.source, item.target], " -> ")
    out.print(plain(f"{run.label} on {run.suite}, {name}: {pair}", "bold"))
    trial = f", trial {item.trial}" if isinstance(item, Episode) else ""
    out.print(plain(f"Rules: {in_words(run.rules)}. Seed {run.seed}{trial}.", "dim"))


def print_puzzle(out: Console, run: Puzzles, answer: PuzzleAnswer, links: bool, prompts: bool) -> None:
    naming = _Naming(run, answer)
    calls = _Calls(links, prompts, naming)
    _print_heading(out, run, answer.id, answer, naming)
    out.print("\n try  distance  page", style="dim")
    out.print(plain(f"{'':4}  {answer.distance:>8}  {naming.title(answer.source)}"))
    for number, (step, link) in enumerate(zip(answer.steps, answer.tries, strict=False), 1):
        distance = "-" if link is None or step.distance is None else step.distance
        out.print(plain(f"{number:>4}  {distance:>8}  {naming.title(link) if link else '(no answer)'}"))
        calls.print(out, step)
    ending = f"Solved at try {len(answer.tries)}" if answer.solved else "Not solved"
    out.print(f"\n{ending}.", style="green" if answer.solved else "red")
    out.print(plain(f"The links that lead closer: {naming.joined(answer.right_links, ', ')}"))


def print_episode(
    out: Console,
    run: Run,
    episode: Episode,
    links: bool = False,
    prompts: bool = False,
    hides_real: bool = False,
) -> None:
    naming = _Naming(run, episode, hides_real)
    _print_heading(out, run, episode.task_id, episode, naming)
    if episode.backlinks:
        out.print(plain(f"Backlinks shown: {naming.joined(episode.backlinks, ' | ')}", "dim"))
    out.print("\nstep  distance  page", style="dim")
    out.print(plain(f"{0:>4}  {episode.shortest:>8}  {naming.title(episode.source)}"))
    before: int | None = episode.shortest
    calls = _Calls(links, prompts, naming)
    for number, step in enumerate(episode.steps, 1):
        _print_step(out, episode, number, step, before, naming)
        calls.print(out, step)
        before = step.distance

    if isinstance(episode, PendingGame):
        out.print(plain(f"\nPending. {episode.note or f'Steps so far: {episode.moves}.'}", "yellow"))
        if episode.error:
            out.print(plain(f"Its last error: {episode.error}", "red"))
    else:
        ending = f"\n{ENDINGS[episode.outcome]} after {counted(episode.moves, 'step')}."
        if episode.cause in CAUSES:
            ending += f" {CAUSES[episode.cause]}"
        out.print(ending, style="green" if episode.won else "red")
    if episode.shortest_path:
        path = naming.joined(episode.shortest_path, " -> ")
        out.print(plain(f"A shortest path takes {episode.shortest}: {path}"))
    if episode.revisits:
        out.print(f"{counted(episode.revisits, 'revisit')}, the first at step {episode.first_loop_step}.")
    if episode.usage.total:
        out.print(
            f"{episode.usage.input:,} tokens in, {episode.usage.output:,} out, cost {money(episode.cost_usd)}."
        )


class _Calls:
    """Prints what was offered, sent and said. Give it every step of a game or puzzle, in order."""

    def __init__(self, links: bool, prompts: bool, naming: _Naming) -> None:
        self._naming = naming
        self._links, self._prompts, self._transcript = links, prompts, Transcript()
        self._last_turn: Message | None = None

    def print(self, out: Console, step: Step) -> None:
        naming = self._naming
        offered = [*map(naming.title, step.offered)]
        if self._links and offered:
            listed = ", ".join(
                f"{place}. {title}" for place, title in enumerate(offered, naming.first_number)
            )
            out.print(plain(f"{'':16}links: {listed}", "dim"))
        for peek in step.peeks:
            listed = f": {naming.joined(peek.offered, ' | ')}" if self._links and peek.offered else ""
            count = counted(peek.offered_count, "link")
            out.print(plain(f"{'':16}peeked at {naming.title(peek.page)}, with {count}{listed}", "cyan"))
        for reply, call in zip_longest(step.replies, step.calls[: len(step.replies)]):
            texts = []
            if self._prompts and call and call.sent:
                messages = self._transcript.unpack(call, reply, step.offered)
                fresh = messages[min(call.kept, len(messages) - 1) :]
                texts = [
                    (f"{each.role} ({call.purpose})", each.content)
                    for each in fresh
                    if each != self._last_turn
                ]
                self._last_turn = turn_of(reply)  # A conversation sends it back, and it is printed already.
            elif self._prompts:
                texts = [("prompt", "(not kept)")]
            status = "" if reply.status == "ok" else f" ({reply.status.replace('_', ' ')})"
            for name, text in (
                *texts,
                ("thinking", reply.reasoning),
                (f"reply{status}", reply.said or "(empty)"),
                ("log-probability", _best_scores(reply.scores, step, offered)),
            ):
                if text:
                    out.print(plain(f"{'':16}{name}: {text.strip()}".replace("\n", "\n" + " " * 18), "dim"))


def _best_scores(scores: Sequence[float], step: Step, offered: Sequence[str]) -> str:
    """The best few scores. A step keeps no titles of a long list, so those links go by their place."""
    names = [*(offered or (f"link {n + 1}" for n in range(step.offered_count))), "going back"]
    if len(scores) > len(names) or len(scores) < step.offered_count:  # A player scored options of its own.
        names = [f"option {n + 1}" for n in range(len(scores))]
    places = sorted(range(len(scores)), key=lambda place: -scores[place])[:SHOWN_SCORES]
    return ", ".join(f"{names[place]} {scores[place]:.2f}" for place in places)


def _print_step(
    out: Console, episode: Episode, number: int, step: Step, before: int | None, naming: _Naming
) -> None:
    if number > episode.moves:
        out.print(f"{number:>4}  {'':>8}  (no move{' yet' if isinstance(episode, PendingGame) else ''})")
        return
    page = episode.path[number]
    closer = step.distance is not None and (before is None or step.distance < before)
    style = "green" if closer else "red"
    style = "" if step.distance == before else style
    line = plain(f"{number:>4}  ") + plain(f"{'-' if step.distance is None else step.distance:>8}", style)
    if step.kind == "back":
        how = "back"
    elif not step.choice:
        how = "same page"
    elif naming.first_number:
        how = f"link {step.choice} of {step.offered_count}"
    else:
        how = f"link {step.choice - 1} of 0-{step.offered_count - 1}"
    line += plain(f"  {naming.title(page)}") + plain(f"  ({how})", "dim")
    out.print(line + plain("  loop", "yellow") if page in episode.path[:number] else line)
