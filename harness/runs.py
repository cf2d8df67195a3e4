"""Reading run folders."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from harness.linelog import read_lines
from harness.records import Episode, InputError, Probe, ProbeAnswer, Run, load

RUN, EPISODES, JOURNAL = "run.json", "episodes.jsonl", "journal.jsonl"
PROBE, ANSWERS = "probe.json", "answers.jsonl"


@dataclass(frozen=True)
class StoredRun:
    folder: Path

    @cached_property
    def run(self) -> Run:
        return load(Run, self.folder / RUN)

    def episodes(self) -> Iterator[Episode]:
        """Streams them in the order in which they finished. Safe while the run is going on."""
        return read_lines(Episode, self.folder / EPISODES)


def runs_in(folder: Path) -> list[StoredRun]:
    return [StoredRun(path.parent) for path in sorted(folder.glob(f"*/{RUN}"))]


def find_runs(paths: Iterable[Path]) -> list[StoredRun]:
    """Each path is a run, a file of one, or a folder of runs."""
    found: dict[Path, StoredRun] = {}
    for path in paths:
        folder = path.parent if path.name in (RUN, EPISODES) and path.is_file() else path
        runs = [StoredRun(folder)] if (folder / RUN).is_file() else runs_in(folder)
        if not runs:
            raise InputError(
                f"There is no run in {path}. Give a folder that `harness run` wrote, such as runs/."
            )
        found |= {run.folder.resolve(): run for run in runs}
    return list(found.values())


def find_probes(paths: Iterable[Path]) -> list[tuple[Probe, list[ProbeAnswer]]]:
    """Each path is a probe, or a folder of runs that may hold some."""
    files = {file.resolve() for path in paths for file in (*path.glob(PROBE), *path.glob(f"*/{PROBE}"))}
    return [
        (load(Probe, file), list(read_lines(ProbeAnswer, file.parent / ANSWERS))) for file in sorted(files)
    ]


def episodes_like(episode: Episode, run: Run, out: Path) -> Iterator[tuple[Run, Episode]]:
    """The other runs' games of the same pair on the same graph."""
    for stored in runs_in(out):
        with suppress(InputError):  # a damaged neighbour is not this run's concern
            if stored.run.graph == run.graph and stored.run.hash != run.hash:
                for other in stored.episodes():
                    if (other.source, other.target) == (episode.source, episode.target):
                        yield stored.run, other
