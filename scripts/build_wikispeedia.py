"""Build the task files in tasks/wikispeedia, and those of edition 1 beside it. The graph itself is not shipped.

usage: python scripts/build_wikispeedia.py ARCHIVE_OR_FOLDER [OUT]
"""

import sys
import tempfile
from pathlib import Path

from harness.analysis import people
from harness.ingest.bundle import Bundle
from harness.ingest.wikispeedia import read_graph
from harness.records import SuiteInfo
from harness.suites.editions import REDRAWN
from harness.suites.sample import BANDS, sample_splits
from harness.suites.suite import Suite, write_suite

INFO = SuiteInfo(
    name="wikispeedia",
    description="4,604 articles of Wikipedia, on which people have played 76,193 games.",
    credit="West and Leskovec, WWW 2012; West, Pineau and Precup, IJCAI 2009.",
)
FIRST_EDITION = "Edition 1, kept for earlier results. Most of its medium and hard tasks start on one page."
PER_SOURCE = 3


def main(source: str, out: str = "tasks/wikispeedia") -> None:
    bundle = Bundle(Path(source))
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        graph = read_graph(bundle).write(folder / "graph")
        write_suite(folder, INFO, graph, {})
        for name in (people.FINISHED, people.UNFINISHED):
            with bundle.open(name) as file:
                (folder / name).write_bytes(file.read())
        first = sample_splits(graph) | {people.SPLIT: people.People(Suite.at(folder)).tasks()}
        second = first | sample_splits(graph, {name: BANDS[name] for name in REDRAWN}, per_source=PER_SOURCE)
        for place, info, splits in (
            (Path(f"{Path(out)}@1"), INFO.replace(description=FIRST_EDITION), first),
            (Path(out), INFO, second),
        ):
            place.mkdir(exist_ok=True)
            write_suite(place, info, graph, splits)
        print(f"{out}: tasks for {len(graph):,} pages, {graph.info.links:,} links")


if __name__ == "__main__":
    main(*sys.argv[1:])
