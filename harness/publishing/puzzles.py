"""Check stored puzzles: they are those that the seed draws, and each try is a sound step."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

from harness.errors import InputError
from harness.game.puzzle import Puzzle
from harness.game.rules import Game
from harness.graph import Distances
from harness.leaderboard.folder import Mismatch, read_data
from harness.leaderboard.puzzle_boards import PuzzleListing, ScoredPuzzles, scored
from harness.leaderboard.shapes import PublishedPuzzle
from harness.publishing.audit import Audit
from harness.publishing.graphs import on_built_in_suite
from harness.publishing.identity import check_header
from harness.publishing.replay import replay_puzzle, with_distances
from harness.publishing.sent import Sent
from harness.records import PuzzleAnswer, Puzzles, Rules, Task
from harness.suites.puzzles import sample_puzzles


def check_puzzles(
    audit: Audit, run: Puzzles, answers: Sequence[PuzzleAnswer], place: object, published: bool = False
) -> None:
    """Raises if the run itself is wrong."""
    check_header(run)
    if run.rules.back or run.rules.peeks:
        raise Mismatch("a puzzle allows no going back and no peeks")
    distinct = len({answer.id for answer in answers})
    if not distinct == len(answers) == run.size:
        is_stopped = not published and distinct == len(answers) < run.size
        fix = ". If the run was stopped, its command resumes it" * is_stopped
        raise Mismatch(f"it has {len(answers):,} answers to {distinct:,} of its {run.size:,} puzzles{fix}")
    if (distances := audit.distances(run.graph, run.suite, run.suite_folder)) is None:
        return
    with_text = audit.with_text(run) if run.rules.text and not published else None
    rules = run.rules if with_text else run.rules.but(text=0)
    drawn = _drawn(distances, rules, run.size, run.seed)
    for answer, to_target in with_distances(answers, distances):
        with audit.at(f"{place}, {answer.id}"):
            task = drawn.get(answer.id)
            if task is None or (task.source, task.target) != (answer.source, answer.target):
                raise Mismatch("this is not the puzzle that the seed draws")
            assert to_target is not None
            start = Game.start(with_text or distances.graph, rules, task, to_target, run.seed)
            sent = Sent(run.player, keeps=not published, lacks_text=rules != run.rules)
            replay_puzzle(Puzzle(start, task), answer, run.player, sent)
            audit.counts.update(puzzles=1, steps=len(answer.steps))
    audit.compare_suite(run, "puzzles")


def listed_puzzles(
    audit: Audit, listing: PuzzleListing, folder: Path, limit: int | None
) -> ScoredPuzzles | None:
    """Those of a leaderboard, checked and scored. None if anything is wrong with them."""
    run, place, before = listing.run, folder / listing.answers.path, len(audit.problems)
    with audit.at(place):
        answers = list(read_data(PublishedPuzzle, folder, listing.answers))
        for answer in answers:
            if (answer.model, answer.run) != (run.label, run.hash):
                raise Mismatch(f"{answer.id} is a puzzle of another run, of {answer.model}")
        check_puzzles(audit, run, answers, place, published=True)
    return scored(listing, answers, on_built_in_suite(run), limit) if len(audit.problems) == before else None


@lru_cache(maxsize=1)  # The players of a board share one sample.
def _drawn(distances: Distances, rules: Rules, size: int, seed: int) -> dict[str, Task]:
    try:
        return {task.id: task for task in sample_puzzles(distances, rules, size, seed)}
    except InputError:
        raise Mismatch("no puzzles can be drawn on this graph under these rules") from None
