"""What state a run is in. Whether it is alive is known from its lock, and never from the clock."""

from pathlib import Path
from typing import Literal

from filelock import FileLock, Timeout

from harness.store.kinds import BATCHES
from harness.store.writer import LOCK

State = Literal["finished", "running", "waiting", "stopped"]

LOOK = 0.05  # seconds: longer than another reader holds the lock for


def state_of(folder: Path, pending: int) -> State:
    """A run is `waiting` while its vendor has a batch of it, also if no command is there to collect that."""
    if not pending:
        return "finished"
    if (folder / BATCHES).exists():
        return "waiting"
    return "running" if is_alive(folder) else "stopped"


def is_alive(folder: Path) -> bool:
    """Whether a process is playing the run."""
    if not (folder / LOCK).exists():
        return False
    try:
        with FileLock(folder / LOCK, timeout=LOOK):
            return False
    except Timeout:
        return True
    except OSError:  # A folder that can't be written, such as an archive.
        return False
