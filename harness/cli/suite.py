"""harness suite"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from harness.cli.shell import new_app
from harness.records import InputError
from harness.suites import catalog
from harness.terminal import console, plain, table

app = new_app("List, fetch, create, inspect and export suites.")


@app.command("list")
def list_suites() -> None:
    """The built-in suites, and which of them are installed."""
    rows = [
        (
            name,
            "installed" if catalog.installed(name) else "downloads on use",
            catalog.shipped_info(name).description,
        )
        for name in catalog.NAMES
    ]
    console().print(table(("suite", "state", "about"), rows, left=(0, 1, 2)), soft_wrap=False)


@app.command()
def fetch(
    name: Annotated[str, Argument(help="llm-wikirace or wikispeedia.")],
    source: Annotated[
        Path | None, Option("--from", metavar="PATH", help="Its archive or folder, if you have it.")
    ] = None,
) -> None:
    """Download a built-in suite, or install it from a copy."""
    suite = catalog.installed(name) if source is None and name in catalog.NAMES and _is_whole(name) else None
    suite = suite or catalog.fetch(name, source)
    graph = suite.graph
    console().print(plain(f"{name}: {len(graph):,} pages and {graph.info.links:,} links, in {suite.folder}"))


def _is_whole(name: str) -> bool:
    try:
        if suite := catalog.installed(name):
            suite.graph.check()
            return all(suite.tasks(split) for split in suite.info.splits)
    except InputError:
        pass
    return False
