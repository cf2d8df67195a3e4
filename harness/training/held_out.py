"""The targets that a model is tested on, which `suite create --hold-out` keeps out of its training."""

from pathlib import Path

from harness.errors import InputError
from harness.store.reader import GAMES, PUZZLES
from harness.suites import catalog
from harness.suites.create import all_tasks


def targets_in(name: str) -> set[str]:
    """`name` is a suite, or a folder of runs or puzzles. A run's splits count whole, since it may go on."""
    path = Path(name).expanduser()
    if name in catalog.NAMES or (path / "suite.json").is_file():
        return {task.target for task in all_tasks(name)}
    games, puzzles = GAMES.find(path), PUZZLES.find(path)
    if not (games or puzzles):
        raise InputError(
            f"Bad --hold-out: {name} is no suite, and holds no runs or puzzles. "
            f"Use {', '.join(catalog.LISTED)}, a suite's folder, or the --out of a run."
        )
    targets = {task.target for stored in games for plan in stored.run.splits.values() for task in plan.tasks}
    for stored in puzzles:
        answered = [answer.target for answer in stored.records()]
        if len(answered) < stored.run.size:  # A puzzle is stored only once it is answered.
            raise InputError(
                f"Bad --hold-out: {stored.folder} has puzzles pending, so some of its targets are not known. "
                "Finish it first."
            )
        targets.update(answered)
    return targets
