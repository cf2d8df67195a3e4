"""A suite on disk: suite.json, a task file for each split, and the graph."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from harness.errors import InputError
from harness.files import load, parse, read_text, save
from harness.graph import Graph
from harness.records import FORMAT, SuiteInfo, Task

SCORED_SPLITS = ("easy", "medium", "hard")


@dataclass(frozen=True)
class Suite:
    """A graph, its splits and its default rules, each read on first use."""

    folder: Path
    task_folder: Path
    """Differs from `folder` where the tasks ship with the harness and the graph is downloaded."""

    @classmethod
    def at(cls, folder: Path) -> "Suite":
        return cls(folder, folder)

    @cached_property
    def info(self) -> SuiteInfo:
        return load(SuiteInfo, self.task_folder / "suite.json")

    @cached_property
    def graph(self) -> Graph:
        graph = Graph(self.folder / "graph")
        if graph.hash != self.info.graph:
            raise InputError(f"The graph in {self.folder} is not the suite's own. Fetch or create it again.")
        return graph

    @property
    def name(self) -> str:
        return self.info.name

    def split_names(self, asked: Iterable[str]) -> list[str]:
        """The splits asked for. `all` is easy, medium and hard, or every split of a suite without those."""
        known = list(self.info.splits)
        everything = [name for name in known if name in SCORED_SPLITS] or known
        names = [name for word in asked for name in (everything if word == "all" else [word])]
        for name in names:
            if name not in known:
                raise InputError(f"{self.name} has no split {name!r}. Use --split {', '.join(known)} or all.")
        return list(dict.fromkeys(names))

    def splits(self) -> dict[str, list[Task]]:
        return {split: self.tasks(split) for split in self.info.splits}

    def tasks(self, split: str) -> list[Task]:
        path = self.task_folder / f"{split}.jsonl"
        if not path.is_file():
            raise InputError(f"{path} is missing. Fetch or create the suite again.")
        lines = enumerate(read_text(path).split("\n"), 1)
        tasks = [parse(Task, line, f"{path}, line {number},") for number, line in lines if line.strip()]
        for task_id, count in Counter(task.id for task in tasks).most_common(1):
            if count > 1:
                raise InputError(f"{path} has {count} tasks with the id {task_id!r}. Give each its own.")
        return tasks


def write_suite(folder: Path, info: SuiteInfo, graph: Graph, splits: Mapping[str, Sequence[Task]]) -> None:
    """Write everything but the graph itself."""
    for name, tasks in splits.items():
        (folder / f"{name}.jsonl").write_bytes("".join(f"{t.model_dump_json()}\n" for t in tasks).encode())
    save(info.replace(version=FORMAT, graph=graph.hash, splits=tuple(splits)), folder / "suite.json")
