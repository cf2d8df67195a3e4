"""`--answer likelihood` beside lm-eval's `loglikelihood` on the same questions, in CPU time on one thread."""

import asyncio
import json
import shutil
import sys
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from tempfile import mkdtemp

import harness
from benchmarks.local import MODEL
from benchmarks.measure import Figure, timed
from harness.players.prompts import SEE_ALSO
from harness.providers.question import Question
from harness.store.folders import find_folders

Rounds = Sequence[Sequence[Question]]  # The questions of one round are asked together.

FIRST_STEPS = 16
GAMES, STEPS = 4, 10


def against_lm_eval(scratch: Path) -> Iterator[Figure]:
    if not (command := shutil.which("lm-eval")):
        print("Skipped: `likelihood` is measured against lm-eval, which is not on PATH.", file=sys.stderr)
        return
    import torch

    python, threads = Path(command).resolve().with_name("python"), torch.get_num_threads()
    torch.set_num_threads(1)
    games = _rounds(scratch, GAMES, STEPS)
    cases = [
        ("first steps", _rounds(scratch, FIRST_STEPS, 1), 3),
        ("games, step by step", games, 5),
        ("the same steps all at once", [[question for each in games for question in each]], 3),
    ]
    gap = 0.0
    for name, rounds, goal in cases:
        our_seconds, ours = asyncio.run(_ours(rounds))
        their_seconds, theirs = _theirs(python, scratch, rounds)
        gap = max(gap, *(abs(one - other) for one, other in zip(ours, theirs, strict=True)))
        size = f"{sum(map(len, rounds))} questions with {len(ours):,} options"
        detail = f"{our_seconds:.1f} s of CPU against {their_seconds:.1f} s, for {size}"
        yield Figure(f"{name}: faster than lm-eval", detail, their_seconds / our_seconds, at_least=goal)
    torch.set_num_threads(threads)
    yield Figure("The largest gap between two scores", f"{gap:.6f}", gap * 1000, "thousandths", at_most=1)


def _rounds(scratch: Path, games: int, steps: int) -> Rounds:
    """What real games asked at their first step, at their second, and so on."""
    out = mkdtemp(dir=scratch)
    harness.run(
        f"hf/{MODEL}",
        suite="wikispeedia",
        split="easy",
        limit=games,
        max_steps=steps,
        answer="likelihood",
        out=out,
        progress=False,
    )
    rounds: list[list[Question]] = [[] for _ in range(steps)]
    for episode in sorted(find_folders(Path(out))[0].records(), key=lambda episode: episode.key):
        for questions, step in zip(rounds, episode.steps, strict=False):
            questions.append(Question(SEE_ALSO.format(target=episode.target), step.offered, scored=True))
    return rounds


async def _ours(rounds: Rounds) -> tuple[float, list[float]]:
    from harness.providers.local.provider import Local, LocalOptions

    provider = Local(MODEL, LocalOptions(device="cpu", dtype="float32"))
    await provider.open()
    await provider.ask(Question("To warm up:", ("this",), scored=True))
    began = time.process_time()
    replies = [reply for each in rounds for reply in await asyncio.gather(*map(provider.ask, each))]
    seconds = time.process_time() - began
    await provider.close()
    return seconds, [score for reply in replies for score in reply.scores]


def _theirs(python: Path, scratch: Path, rounds: Rounds) -> tuple[float, list[float]]:
    calls = [
        [(question.prompt, f" {option}\n") for question in each for option in question.options]
        for each in rounds
    ]
    (path := scratch / "questions.json").write_text(json.dumps(calls))
    # With -P, this folder's files can't shadow the packages that lm-eval imports.
    printed = timed(python, "-P", Path(__file__).with_name("lm_eval_scores.py"), MODEL, path).out
    found = json.loads(printed.splitlines()[-1])
    return found["seconds"], found["scores"]
