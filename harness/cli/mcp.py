"""harness mcp"""

from contextlib import suppress
from typing import Annotated, Any

from typer import Option

from harness.cli import flags
from harness.cli.running import say_how_it_went
from harness.cli.shell import listen, new_app, say
from harness.engine.open_run import OpenRun
from harness.engine.outside import OutsideRun, agent
from harness.engine.planning import plan_runs
from harness.errors import require
from harness.suites import catalog
from harness.work.games import GamesSpec

app = new_app()

HOST = "127.0.0.1"  # On this address, the SDK refuses a foreign Host or Origin.


@app.command()
@flags.with_flags(
    only=("suite", "split", "tasks", "limit", "trials", "seed", "out", *flags.FILE_HINTS, *GamesSpec.RULES)
)
def mcp(
    name: Annotated[str, Option("--name", metavar="NAME", help="The agent's. It plays as agent/NAME.")],
    port: Annotated[
        int | None,
        Option(metavar="N", min=0, max=65535, help=f"Serve over HTTP on {HOST}. 0 takes any free port."),
    ] = None,
    **given: Any,
) -> int:
    """Let an outside agent play, over MCP.

    It serves over stdio, or with --port over HTTP. The agent's games are a run, which is ranked apart.
    """
    require("mcp", "mcp", "mcp.server.mcpserver")  # OpenEnv brings an older mcp, which lacks the second.
    from harness.engine.mcp_server import serve, server_of

    # An agent's games cost money, so the bundled suite must not stand in for the benchmark.
    request = agent(name), GamesSpec.of(given | {"suite": given["suite"] or catalog.DEFAULT})
    listener = None if port is None else listen(HOST, port)
    [planned], _ = plan_runs([request])
    run = OpenRun(planned)
    try:
        run.journal.stopped("")
        server = server_of(OutsideRun(run))
        where = f"at http://{HOST}:{listener.getsockname()[1]}/mcp" if listener else "over stdio"
        with suppress(KeyboardInterrupt):
            say(f"Serving {run.player.label} {where}. Games left: {run.pending:,}. Ctrl-C stops it.")
            serve(server, listener)
    finally:
        run.close("The same `harness mcp` command goes on from here.", compact=True)

    return say_how_it_went(run)
