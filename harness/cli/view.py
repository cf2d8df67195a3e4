"""harness view"""

from contextlib import suppress
from typing import Annotated

from typer import Argument, Option

from harness.cli.shell import new_app, say

app = new_app()


@app.command()
def view(
    path: Annotated[str, Argument(metavar="PATH", help="A run, a folder of runs, or PATH:LABEL.")] = "runs",
    port: Annotated[int, Option(metavar="N", min=0, max=65535, help="By default, any that is free.")] = 0,
) -> None:
    """Watch runs in a browser while they play: progress, spend, finished games and pending ones."""
    from harness.publishing.live.server import Server
    from harness.publishing.live.site import Site

    site = Site(path)
    with Server(site, port) as server, suppress(KeyboardInterrupt):
        say(f"Waiting for a run in {path}." if site.is_empty else f"Reading {path}.", "dim")
        site.look()
        print(server.url, flush=True)
        say("Open that address in a browser. Ctrl-C stops the viewer, and leaves the runs alone.", "dim")
        server.serve_forever()
