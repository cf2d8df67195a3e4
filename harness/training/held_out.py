"""The targets that a model is tested on, which `suite create --hold-out` keeps out of its training."""

from pathlib import Path

from harness.errors import InputError
from harness.store.sources import is_source, open_source
from harness.suites import catalog
from harness.suites.create import all_tasks


def targets_in(name: str) -> set[str]:
    """`name` is a suite, or holds runs or puzzles. A run's splits count whole, since it may go on."""
    if name in catalog.NAMES or (Path(name).expanduser() / "suite.json").is_file():
        return {task.target for task in all_tasks(name)}
    source = open_source(name) if is_source(name) else None
    if not (source and (source.games or source.puzzles)):
        raise InputError(
            f"Bad --hold-out: {name} is no suite, and holds no games or puzzles. "
            f"Use {', '.join(catalog.LISTED)}, a suite's folder, or the --out of a run."
        )
    plans = [plan for stored in source.games for plan in stored.run.splits.values()]
    targets = {task.target for plan in plans for task in plan.tasks}
    for stored in source.puzzles:
        answered = [answer.target for answer in stored.records()]
        if len(answered) < stored.run.size:  # A puzzle is stored only once it is answered.
            raise InputError(
                f"Bad --hold-out: {stored.folder} has puzzles pending, so some of its targets are not known. "
                "Finish it first."
            )
        targets.update(answered)
    return targets
