"""Make a suite: read a graph, trim it, and give it tasks."""

import logging
import tempfile
from collections.abc import Collection, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from scipy import sparse

from harness.errors import InputError
from harness.files import sha256
from harness.graph import Distances, Graph
from harness.graph.build import Draft
from harness.graph.gather import Dropped
from harness.graph.meter import meter
from harness.graph.resolver import Resolver
from harness.graph.text import text_hash
from harness.graph.trim import ball, cut, trim
from harness.ingest.hints import Hints
from harness.ingest.names import warn_of_ids, with_names
from harness.ingest.small_table import SmallTable
from harness.ingest.task_file import COLUMNS, tasks_of
from harness.records import Task
from harness.suites import catalog
from harness.suites.recipe import PER_SOURCE, RADIUS, Recipe, bands_of
from harness.suites.replace import replacing_suite, suite_files
from harness.suites.sample import Band, sample_splits
from harness.suites.source import GraphSource, open_source, suite_called
from harness.suites.suite import Suite, write_suite
from harness.suites.text import install_text
from harness.suites.text_source import TextSource, open_text

log = logging.getLogger(__name__)

TRIMMED = "Some pages were dropped from the graph; --keep all keeps them."


class Created(NamedTuple):
    suite: Suite
    dropped: Dropped


def create_suite(folder: Path, recipe: Recipe, held_out: Collection[str] = ()) -> Created:
    """Make a suite in `folder`. A failure leaves that as it was.

    `held_out` has the targets in `recipe.hold_out`, which may name runs, and those can't be read from here.
    """
    if recipe.hold_out and not held_out:
        raise InputError(
            f"Bad --hold-out: {', '.join(recipe.hold_out)} holds no target. Name what you test on."
        )
    folder = folder.expanduser().resolve()
    suite_files(folder)  # What can be checked without the graph is checked first.
    bands = bands_of(recipe.split)
    hints = Hints.of(recipe.columns, recipe.skip_bad_rows)
    pairs = SmallTable(recipe.tasks, COLUMNS.given(hints)) if recipe.tasks else None
    others = [task for name in recipe.disjoint_from for task in all_tasks(name)]
    origin = {recipe.names.name: sha256(recipe.names)} if recipe.names else {}
    if recipe.text_from is None and _has_text(recipe.graph):
        recipe = recipe.replace(text_from=recipe.graph)
    dropped = Dropped()

    def fill(new: Path, source: GraphSource, text: TextSource | None) -> None:
        """Write the suite. It is a function so that the graph is unmapped before Windows renames its folder."""
        graph = _build(source, recipe, hints, dropped, new / "graph")
        try:
            if pairs:
                splits = tasks_of(pairs, Distances(graph), source.info.name)
            else:
                splits = _sample(graph, recipe, bands, others, held_out)
        except InputError as error:
            if dropped.trimmed:
                raise InputError(f"{error}\n{TRIMMED}") from None
            raise
        about = f"Made from {source.info.name} ({source.reader.format})."
        name = folder.name
        if name in catalog.NAMES:  # Its scores would pass for those of the built-in suite.
            name += "-custom"
        info = source.info.replace(name=name, description=about, origin=source.info.origin | origin)
        if text:
            install_text(graph, text.texts, recipe.text_from)
            credit = " ".join(dict.fromkeys([info.credit, text.credit])).strip()
            info = info.replace(credit=credit, origin=info.origin | text.origin)
        write_suite(new, info, graph, splits)

    with (
        nullcontext() if recipe.text_from is None else open_text(recipe.text_from, hints) as text,
        open_source(recipe.graph, hints) as source,
        replacing_suite(folder, [*source.reader.files, *filter(None, [recipe.tasks, recipe.names])]) as new,
    ):
        fill(new, source, text)
    return Created(Suite.at(folder), dropped)


def all_tasks(name: str) -> list[Task]:
    """The tasks of every split of a suite. Those that ship with the harness need no download."""
    suite = catalog.with_tasks(name) if name in catalog.NAMES else None
    if suite is None:
        suite = catalog.open_suite(name)
    return [task for tasks in suite.splits().values() for task in tasks]


def _has_text(name: str) -> bool:
    suite = suite_called(name)
    return suite is not None and text_hash(suite.graph) is not None


def _build(source: GraphSource, recipe: Recipe, hints: Hints, dropped: Dropped, folder: Path) -> Graph:
    draft = source.reader.read(dropped)
    if recipe.names:
        draft = with_names(draft, recipe.names, hints)
    else:
        warn_of_ids(draft)
    pa.default_memory_pool().release_unused()  # It would keep what the reader used.
    if not draft.matrix.nnz:
        lost = "".join(f" Links {reason}: {count:,}." for reason, count in (+dropped.links).items())
        raise InputError(
            f"{recipe.graph} has no link between two pages.{lost} Check that it is the right source."
        )
    with meter("Building the graph"):
        draft = _with_links(trim(draft, recipe.keep, dropped), recipe.graph)
        if recipe.wants_ball:
            centre = _centre(draft, recipe)
            title = draft.titles[centre]
            inside = ball(draft.matrix, centre, recipe.radius or RADIUS, recipe.max_pages)
            draft = cut(draft, inside, "outside the ball", dropped)
            draft = _with_links(trim(draft, recipe.keep, dropped), f"The ball around {title!r}")
            if title not in draft.titles:
                log.warning("The ball's centre, %r, is dropped: no link leads back to it. %s", title, TRIMMED)
        return draft.write(folder)


def _with_links(draft: Draft, name: str) -> Draft:
    if not draft.matrix.nnz:
        raise InputError(
            f"{name} has no cycle of links, so nothing is left of it. Use more pages, or --keep all."
        )
    return draft


def _centre(draft: Draft, recipe: Recipe) -> int:
    if recipe.around is None:
        centre = int(np.random.default_rng(recipe.seed).choice(np.flatnonzero(np.diff(draft.matrix.indptr))))
        log.info("The ball lies around %r.", draft.titles[centre])
        return centre
    if recipe.around in draft.titles:
        return draft.titles.index(recipe.around)
    # The resolver needs a stored graph, but none of its links. On Windows, an error keeps that graph mapped.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        titles_only = replace(draft, matrix=sparse.csr_array(draft.matrix.shape, dtype=bool))
        try:
            return Resolver(titles_only.write(Path(scratch))).page(recipe.around)
        except InputError as error:
            note = "" if recipe.keep == "all" else f" {TRIMMED}"
            raise InputError(f"Bad --around: {error}{note}") from None


def _sample(
    graph: Graph, recipe: Recipe, bands: dict[str, Band], others: Sequence[Task], held_out: Collection[str]
) -> dict[str, list[Task]]:
    resolver = Resolver(graph)
    source = None if recipe.source is None else resolver.page(recipe.source)
    avoid = _pairs(others, resolver)
    held = {page for title in held_out if (page := resolver.find(title)) is not None}
    if recipe.hold_out:
        log.info("Pages held out as targets: %s, of %s titles.", f"{len(held):,}", f"{len(held_out):,}")
    seed = recipe.seed + 1  # the built-in suites drew with 0, and their tasks are public
    per_source = (recipe.per_source or PER_SOURCE) if source is None else None
    splits = sample_splits(graph, bands, seed, source, avoid, per_source, held)
    for name, band in bands.items():
        if len(splits[name]) < band.size:
            span = "-".join(map(str, sorted({band.distances[0], band.distances[-1]})))
            short = f"{name} has {len(splits[name]):,} of {band.size:,} tasks"
            fix = "--split sets other distances"
            if per_source:
                fix += ", and --per-source a higher cap"
            log.warning("%s: too few pairs were found at distance %s. %s.", short, span, fix)
    return splits


def _pairs(tasks: Sequence[Task], resolver: Resolver) -> Iterator[tuple[int, int]]:
    for task in tasks:
        source, target = resolver.find(task.source), resolver.find(task.target)
        if source is not None and target is not None:
            yield source, target
