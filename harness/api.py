"""`harness run`, for Python."""

import errno
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

from harness.background import run_in_background
from harness.job import Job
from harness.progress import Progress
from harness.records import LinkOrder
from harness.summary import Summary
from harness.sweep import Sweep

DISK_ERRORS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EIO, errno.EROFS, errno.EBADF)


class Stopped(KeyboardInterrupt):
    """Ctrl-C, with the state in which it left the runs."""

    def __init__(self, summary: Summary) -> None:
        super().__init__("Stopped. Every reply so far is saved: the same call goes on from here.")
        self.summary = summary


def run(
    model: str | Sequence[str],
    *,
    suite: str | Path | None = None,
    split: str | Sequence[str] = "all",
    tasks: str | Path | None = None,
    limit: int | None = None,
    trials: int = 1,
    seed: int = 0,
    out: str | Path = "runs",
    options: Mapping[str, Any] | None = None,
    max_steps: int | None = None,
    max_links: int | Literal["all"] | None = None,
    max_visits: int | None = None,
    stop_on_loop: bool | None = None,
    link_order: LinkOrder | None = None,
    answer: Literal["number", "title"] | None = None,
    prompt: str | Path | None = None,
    base_url: str | None = None,
    concurrency: int | None = None,
    rpm: float | None = None,
    max_cost: float | None = None,
    ray: str | None = None,
    progress: bool = True,
) -> Summary:
    """Play, or go on with, a run for each model. The arguments are the flags of `harness run`.

    Raises `InputError` for a mistake in them. A provider's failure raises nothing: its games stay
    pending, `complete` is false, and `notes` says why.
    """
    flags = dict(locals())
    del flags["progress"]
    return carry_out(Sweep(Job.of(**flags)), progress)


def carry_out(sweep: Sweep, progress: bool = True) -> Summary:
    try:
        with Progress(sweep.status if progress else None) as display:
            run_in_background(sweep.run(), display.refresh)
    except KeyboardInterrupt:
        sweep.close(compact=False)
        raise Stopped(sweep.summary(ranked=False)) from None
    except Exception as error:
        if not (isinstance(error, OSError) and error.errno in DISK_ERRORS):
            sweep.discard_empty()
            raise
        sweep.notes.append(
            f"Stopped. Could not write {error.filename or sweep.job.out} ({error.strerror}). Make room."
        )
    finally:
        sweep.close()
    return sweep.summary()
