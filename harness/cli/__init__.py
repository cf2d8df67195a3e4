"""The `harness` command. Each subcommand is a file with a typer `app`, imported only when it is used."""

import gc
import os
import sys

COMMANDS = {
    "run": "Have models play, and score them.",
    "show": "Print one game, step by step.",
    "leaderboard": "Publish runs as JSON and a static site.",
    "verify": "Replay a run or a leaderboard, and recompute every number.",
    "compare": "Test the difference between two players, or against people.",
    "report": "Chart why a model loses.",
    "probe": "Ask a model which pages link to which.",
    "play": "Play in the terminal yourself.",
    "export": "Write a run's games as chat examples for training.",
    "suite": "List, fetch, create, inspect and export suites.",
    "provider": "List the providers, or check an adapter.",
}
USAGE = """\
Usage: harness COMMAND [OPTIONS]

Measure how well LLMs plan, by racing them across Wikipedia's links.

Commands:
{commands}

Try: harness run --model oracle --model random --suite foldoc
`harness COMMAND --help` gives a command's options, and `harness --version` the version."""


def exit_now(status: int) -> None:
    """After Ctrl-C: a thread may be deep in a call or a forward pass, and Python would wait for it."""
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(status)


def main() -> None:
    arguments = sys.argv[1:]
    if not arguments or arguments[0] in ("--help", "-h"):
        print(USAGE.format(commands="\n".join(f"  {name:<13}{text}" for name, text in COMMANDS.items())))
    elif arguments[0] == "--version":
        from importlib.metadata import version

        print(version("wikirace-harness"))
    elif arguments[0] not in COMMANDS:
        print(f"Error: There is no command {arguments[0]!r}. Use {', '.join(COMMANDS)}.", file=sys.stderr)
        sys.exit(2)
    else:
        # At the default, the collector's sweeps of the SDKs' many objects stall every game in flight.
        gc.set_threshold(3000, 10, 100)
        try:
            from harness.cli.shell import invoke

            sys.exit(invoke(arguments[0], arguments[1:]))
        except KeyboardInterrupt:
            print("\nStopped. The same command goes on from here.", file=sys.stderr)
            exit_now(1)
