"""The `harness` command. Each subcommand is a file with a typer `app`, imported only when it is used."""

import gc
import os
import sys
from contextlib import suppress

COMMANDS = {
    "run": "Have models play, and score them.",
    "puzzles": "Ask for single moves, which tell models apart in fewer calls.",
    "show": "List games, or print one step by step.",
    "view": "Watch runs in a browser while they play.",
    "leaderboard": "Publish runs as JSON and a static site.",
    "verify": "Replay a run or a leaderboard, and recompute every number.",
    "compare": "Test the difference between two players, or against people.",
    "report": "Chart why a model loses.",
    "probe": "Ask a model which pages link to which.",
    "play": "Play in the terminal yourself.",
    "export": "Write a run's games as chat examples for training.",
    "openenv": "Serve the game to OpenEnv's clients, for training.",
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
    for stream in filter(None, (sys.stdout, sys.stderr)):
        with suppress(OSError):
            stream.flush()
    os._exit(status)


def main() -> None:
    if sys.getfilesystemencoding() == "ascii":  # Such a locale garbles any name with an accent.
        os.execv(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]])
    try:
        try:
            _dispatch(sys.argv[1:])
        finally:
            print(end="", flush=True)  # At exit, it would be too late to handle a failure.
    except BrokenPipeError:  # The reader, such as `head`, has seen enough.
        exit_now(1)
    except OSError as error:
        with suppress(OSError):
            print(f"Error: Could not write the output: {error.strerror}. Check the disk.", file=sys.stderr)
        exit_now(2)


def _dispatch(arguments: list[str]) -> None:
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
        gc.set_threshold(10_000, 50, 10)
        try:
            from harness.cli.shell import invoke

            sys.exit(invoke(arguments[0], arguments[1:]))
        except KeyboardInterrupt:
            print("\nStopped. The same command goes on from here.", file=sys.stderr)
            exit_now(1)
