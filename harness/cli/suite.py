"""harness suite"""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from harness.cli import describe, flags
from harness.cli.shell import new_app
from harness.errors import InputError
from harness.suites import catalog
from harness.terminal import console, plain, table

app = new_app("List, fetch, create, inspect and export suites.")

GRAPH, TASKS = "Graph", "Tasks"

Name = Annotated[str, Argument(metavar="NAME|DIR", help="llm-wikirace, wikispeedia, foldoc, or a folder.")]
TextFrom = Annotated[
    str | None,
    Option(
        metavar="SOURCE",
        help="The pages' prose, for --text: a table or a Hugging Face dataset of titles and text, "
        "a file TITLE.txt for each page, or a suite.",
        rich_help_panel=GRAPH,
    ),
]


@app.command("list")
def list_suites() -> None:
    """The built-in suites, and which of them are installed."""
    rows = []
    for name in catalog.LISTED:
        info = catalog.shipped_info(name)
        about = info.description + (f"\nCredit: {info.credit}" if info.credit else "")
        rows.append((name, "installed" if catalog.installed(name) else "downloads on use", about))
    console().print(table(("suite", "state", "about"), rows, left=(0, 1, 2)), soft_wrap=False)


@app.command()
def show(
    name: Name,
    source: Annotated[
        str | None, Argument(metavar="SOURCE", help="With TARGET: print a shortest path instead.")
    ] = None,
    target: Annotated[str | None, Argument(metavar="TARGET", help="The page that the path leads to.")] = None,
) -> None:
    """A suite's sizes, degrees and distances, or a shortest path between two of its pages."""
    if source is not None and target is None:
        raise InputError("A path needs two pages. Give a TARGET after the SOURCE.")
    suite = catalog.open_suite(name)
    if source is not None and target is not None:
        console().print(describe.path_between(suite.graph, source, target))
    else:
        for part in describe.overview(suite):
            console().print(part)


@app.command()
def fetch(
    name: Annotated[str, Argument(metavar="NAME", help="llm-wikirace or wikispeedia.")],
    source: Annotated[
        Path | None, Option("--from", metavar="PATH", help="Its archive or folder, if you have it.")
    ] = None,
    text_from: TextFrom = None,
) -> None:
    """Download a built-in suite, or install it from a copy."""
    if text_from is None:
        suite = (None if source else catalog.whole(name)) or catalog.fetch(name, source)
    else:
        from harness.suites.text_source import fetch_with_text

        suite = fetch_with_text(name, source, text_from)
    for part in (describe.sizes(suite), *describe.text(suite.graph)):
        console().print(part)


@app.command()
@flags.with_flags(only=flags.FILE_HINTS)
def create(
    folder: Annotated[Path, Argument(metavar="DIR", help="A new folder, or a suite to replace.")],
    graph: Annotated[
        str,
        Option(
            metavar="SOURCE",
            help="A wiki's name (simplewiki) or its SQL dumps; WikiLinkGraphs; a Hugging Face dataset; wikihop.db; "
            "LLM-WikiRace's or Wikispeedia's files; an edge list in CSV, TSV, JSON or Parquet; "
            "GraphML; or a suite.",
            rich_help_panel=GRAPH,
        ),
    ],
    names: Annotated[
        Path | None,
        Option(metavar="FILE", help="Ids and their titles, for a graph of ids.", rich_help_panel=GRAPH),
    ] = None,
    text_from: TextFrom = None,
    keep: Annotated[
        str | None,
        Option(
            metavar="component|pruned|all",
            help="The largest strongly connected component (the default), all but dead ends, or all.",
            rich_help_panel=GRAPH,
        ),
    ] = None,
    around: Annotated[
        str | None,
        Option(metavar="TITLE", help="Keep a ball around this page (a random one).", rich_help_panel=GRAPH),
    ] = None,
    radius: Annotated[
        int | None, Option(metavar="K", help="The ball's radius, in links (3).", rich_help_panel=GRAPH)
    ] = None,
    max_pages: Annotated[
        int | None, Option(metavar="N", help="The most pages in the ball.", rich_help_panel=GRAPH)
    ] = None,
    split: Annotated[
        list[str] | None,
        Option(
            metavar="NAME:SIZE:MIN-MAX",
            help="Such as train:5000:3-6, or easy:20. May be repeated (easy, medium and hard).",
            rich_help_panel=TASKS,
        ),
    ] = None,
    seed: Annotated[int, Option(metavar="N", help="For sampling.", rich_help_panel=TASKS)] = 0,
    source: Annotated[
        str | None, Option(metavar="TITLE", help="Start every task on this page.", rich_help_panel=TASKS)
    ] = None,
    per_source: Annotated[
        int | None,
        Option(
            metavar="N", help="The most tasks of a split that start on one page (3).", rich_help_panel=TASKS
        ),
    ] = None,
    disjoint_from: Annotated[
        list[str] | None,
        Option(
            metavar="NAME|DIR", help="Share no pair with this suite. May be repeated.", rich_help_panel=TASKS
        ),
    ] = None,
    hold_out: Annotated[
        list[str] | None,
        Option(
            metavar="NAME|DIR",
            help="Share no target with this suite, or with these runs or puzzles. May be repeated.",
            rich_help_panel=TASKS,
        ),
    ] = None,
    tasks: Annotated[
        Path | None,
        Option(metavar="FILE", help="Your own pairs, instead of sampled ones.", rich_help_panel=TASKS),
    ] = None,
    **hints: Any,
) -> None:
    """Make a suite with fresh splits from any link graph. The format is recognised."""
    from harness.suites.create import create_suite
    from harness.suites.recipe import Recipe
    from harness.training.held_out import targets_in

    recipe = Recipe.of(
        graph=graph,
        names=names,
        text_from=text_from,
        keep=keep,
        around=around,
        radius=radius,
        max_pages=max_pages,
        split=split,
        seed=seed,
        source=source,
        per_source=per_source,
        disjoint_from=disjoint_from,
        hold_out=hold_out,
        tasks=tasks,
        columns=hints["columns"],
        skip_bad_rows=bool(hints["skip_bad_rows"]),
    )
    suite, dropped = create_suite(folder, recipe, set().union(*map(targets_in, recipe.hold_out)))
    account, about = describe.account(suite.graph, dropped), plain(suite.info.description)
    for part in (
        describe.sizes(suite),
        about,
        *describe.text(suite.graph),
        "",
        account,
        "",
        describe.splits(suite),
    ):
        console().print(part)


@app.command()
def export(
    name: Name,
    out: Annotated[Path, Option(metavar="FILE", help="Ends in .parquet, .graphml or .nkb.")],
    format: Annotated[
        str | None, Option(metavar="parquet|graphml|networkit", help="For a file with another ending.")
    ] = None,
) -> None:
    """Write a suite's graph as Parquet, GraphML or NetworKit's binary format."""
    from harness.graph.export import export

    for path in export(catalog.open_suite(name).graph, out, format):
        console().print(plain(path))
