"""The `harness` command. Each subcommand is a file with a typer `app`, imported only when it is used."""

import gc
import os
import sys
from contextlib import suppress

COMMANDS = (
    *("run", "decide", "status", "resume", "puzzles", "show", "view"),
    *("leaderboard", "verify", "compare", "report"),
    *("probe", "play", "mcp", "export", "openenv", "suite", "provider"),
)


def exit_now(status: int) -> None:
    """Leave at once. After Ctrl-C, a thread may be deep in a call, and Python would wait for it."""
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
            gc.freeze()  # Python would spend a quarter of a second collecting what is about to vanish.
    except BrokenPipeError:  # The reader, such as `head`, has seen enough.
        exit_now(1)
    except OSError as error:
        with suppress(OSError):
            print(f"Error: Could not write the output: {error.strerror}. Check the disk.", file=sys.stderr)
        exit_now(2)


def _dispatch(arguments: list[str]) -> None:
    try:
        from harness.cli.shell import invoke

        is_command = arguments and arguments[0] in COMMANDS
        sys.exit(invoke(arguments[0], arguments[1:]) if is_command else invoke("", arguments))
    except KeyboardInterrupt:
        print("\nStopped. The same command goes on from here.", file=sys.stderr)
        exit_now(1)
