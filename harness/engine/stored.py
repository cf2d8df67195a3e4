"""From a stored run back to the arguments that would make it, for `resume` and `--like`."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from harness.errors import InputError
from harness.players.prompts import NAMED, Template
from harness.records import Header, Probe, Puzzles, Run, SplitPlan
from harness.store.reader import open_source, path_and_label
from harness.suites import catalog
from harness.work.games import GamesSpec
from harness.work.probe import ProbeSpec
from harness.work.puzzles import PuzzlesSpec
from harness.work.spec import CommandSpec, Spec

SPECS: dict[type[Header], type[Spec]] = {Run: GamesSpec, Puzzles: PuzzlesSpec, Probe: ProbeSpec}


def spec_of(run: Header, command: CommandSpec, suite: str | Path) -> Spec:
    """The spec that asks for the run's items, under its rules."""
    fields = run.model_dump(include={"seed", "rules", "size"})
    return SPECS[type(run)].from_fields(command, fields, {"plans": getattr(run, "splits", {})}, suite=suite)


def suite_of(run: Header, given: str | Path | None) -> str | Path:
    """What `--suite` takes to play on the run's graph. The one that is `given` counts only if it has that graph."""
    if given and catalog.open_suite(given).info.graph == run.graph:
        return given
    if run.suite in catalog.NAMES and run.suite_folder is None:
        return run.suite
    if suite := catalog.find_by_graph(run.graph, run.suite_folder):
        return suite.folder
    raise InputError(f"Its suite, {run.suite}, is not on this machine. Give that folder with --suite.")


def asking_of(run: Header, scratch: Path) -> dict[str, Any]:
    """The options that say how a run's model is asked. Its stored texts become files in `scratch`."""
    player = run.player
    if player.kind != "llm" or isinstance(run, Probe):
        return {}
    options = {key: value for key, value in player.settings.items() if key in ("answer", "conversation")}
    answer = options.get("answer", "number")
    options["prompt"] = next(
        (name for name in NAMED if Template.named(name, answer).text == player.prompt), None
    )
    for key, text in (("prompt", player.prompt), ("system", player.system)):
        if text and not options.get(key):
            named = re.search(rf"[?&]{key}=(\w[\w .-]*)", run.label)  # A label shows the file's name.
            options[key] = scratch / key / (named[1] if named else key)
            options[key].parent.mkdir()
            options[key].write_text(text, encoding="utf-8")
    return options


def arguments_like(name: str, given: Mapping[str, Any], scratch: Path) -> dict[str, Any]:
    """The arguments that put a new run beside those of PATH[:LABEL]. Those that are `given` win."""
    source = open_source(name).as_ranked()
    runs: list[Run] = [part.run for part in source.need_games()]
    has_label = path_and_label(name)[1] is not None
    if has_label or len({(run.graph, run.rules) for run in runs}) > 1:
        source.need_one_player(source.need_games(), "" if has_label else " on several suites or rules")
    plans: dict[str, SplitPlan] = {}
    for run in sorted(runs, key=lambda run: run.plan.limit):  # A row needs every task to be ranked.
        if plans.get(run.split, run.plan).protocol != run.protocol:
            raise InputError(f"{name} holds two sets of tasks for the split {run.split}. Name one run of it.")
        plans[run.split] = run.plan.replace(trials=1, more_trials=())
    first = min(runs, key=lambda run: run.seed)
    suite = suite_of(first, given.get("suite"))
    if given.get("suite", suite) != suite:
        raise InputError(f"{name} was not played on the graph of {given['suite']}. Leave --suite out.")
    taken = first.model_dump(include={"seed", "rules"}) | {"suite": suite, "plans": plans}
    return taken | (asking_of(first, scratch) if has_label else {}) | dict(given)
