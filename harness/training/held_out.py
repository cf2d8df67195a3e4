"""The targets that a model is tested on, which `suite create --hold-out` keeps out of its training."""

from pathlib import Path

from harness.errors import InputError
from harness.store.kinds import GAMES, PROBES, PUZZLES
from harness.store.reader import is_source, open_source
from harness.suites import catalog
from harness.suites.create import all_tasks


def targets_in(name: str) -> set[str]:
    """The targets of a suite, or of the runs or puzzles in a folder. A run's splits count whole, since it may go on."""
    if name in catalog.NAMES or (Path(name).expanduser() / "suite.json").is_file():
        return {task.target for task in all_tasks(name)}
    source = open_source(name) if is_source(name) else None
    if not (source and any(part.kind is not PROBES for part in source.parts)):
        raise InputError(
            f"Bad --hold-out: {name} is no suite, and holds no games or puzzles. "
            f"Use {', '.join(catalog.LISTED)}, a suite's folder, or the --out of a run."
        )
    targets = {task.target for part in source.of(GAMES) for task in part.run.plan.tasks}
    for part in source.of(PUZZLES):
        answered = [answer.target for answer in part.records()]
        if len(answered) < part.run.size:  # A puzzle is stored only once it is answered.
            raise InputError(
                f"Bad --hold-out: {part.folder} has puzzles pending, so some of its targets are not known. "
                "Finish it first."
            )
        targets.update(answered)
    return targets
