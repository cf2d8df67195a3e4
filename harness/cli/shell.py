"""What every command shares: messages on stderr, one line for a mistake, and the exit status."""

import io
import logging
import os
import signal
import socket
import sys
import threading
from collections import Counter
from importlib import import_module
from importlib.metadata import version
from typing import Annotated, Any

import typer

from harness.cli import COMMANDS
from harness.errors import InputError
from harness.providers.secrets import safe_message
from harness.terminal import console, plain

INCOMPLETE, BAD_INPUT = 1, 2
HELP = ["-h", "--help"]
BAD_NAME = "A name or an argument is not in this system's encoding. Use UTF-8 for it, and set PYTHONUTF8=1."


def new_app(about: str | None = None) -> typer.Typer:
    return typer.Typer(
        help=about,
        add_completion=False,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": HELP},
    )


def say(message: object, style: str = "") -> None:
    """Print a message to stderr, since stdout is for results."""
    console(stderr=True).print(plain(safe_message(str(message)), style))


def listen(host: str, port: int) -> socket.socket:
    """A socket for a server."""
    try:
        return socket.create_server((host, port))
    except OSError as error:
        fix = "Give another --port" + ("" if host == "127.0.0.1" else " or --host")
        raise InputError(f"Can't listen on {host}:{port} ({error.strerror}). {fix}.") from None


class _Messages(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(record.getMessage(), "yellow" if record.levelno >= logging.WARNING else "dim")


def _warn_of_repeats(command: Any, arguments: list[str]) -> None:
    if arguments and arguments[0] in getattr(command, "commands", ()):
        command = command.commands[arguments[0]]
    flags = Counter(argument.partition("=")[0] for argument in arguments if argument.startswith("--"))
    for option in command.params:
        if not (option.multiple or getattr(option, "is_flag", False)) and flags[option.opts[0]] > 1:
            say(f"{option.opts[0]} is given {flags[option.opts[0]]} times. Only the last counts.", "yellow")


def _whole_app() -> typer.Typer:
    """The app of `harness` itself, which has to import every command."""
    app = new_app("Measure how well LLMs plan, by racing them across Wikipedia's links.")
    for name in COMMANDS:
        own = import_module(f"harness.cli.{name}").app
        app.add_typer(own, name=name if len(own.registered_commands) > 1 else None)

    @app.callback(invoke_without_command=True, epilog="Try: harness run -m oracle -m random --suite foldoc")
    def main(
        context: typer.Context,
        shows_version: Annotated[bool, typer.Option("--version", help="Print it.")] = False,
    ) -> None:
        print(version("wikirace-harness") if shows_version else context.get_help())

    return app


def command_of(name: str) -> Any:
    """A command with its flags, or `harness` itself if `name` is empty."""
    command = typer.main.get_command(import_module(f"harness.cli.{name}").app if name else _whole_app())
    for each in (command, *getattr(command, "commands", {}).values()):
        for option in each.get_params(typer.Context(each, help_option_names=HELP)):
            if getattr(option, "is_flag", False):
                option.metavar = ""  # typer would write <bool> after a switch.
    return command


def invoke(name: str, arguments: list[str]) -> int:
    """Run a command, or `harness` itself if `name` is empty, and return the exit status."""
    log = logging.getLogger("harness")
    log.handlers, log.propagate = [_Messages()], False
    log.setLevel(logging.INFO)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # A file or a pipe gets UTF-8 on every system, as JSON must. A console may be unable to write Łódź.
            chosen = stream.isatty() or os.environ.get("PYTHONIOENCODING")
            stream.reconfigure(encoding=None if chosen else "utf-8", errors="backslashreplace")
    if threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGTERM, signal.default_int_handler)  # a scheduler's stop is a Ctrl-C

    command = command_of(name)
    program = f"harness {name}".strip()
    _warn_of_repeats(command, arguments)
    try:
        status = command.main(arguments, prog_name=program, standalone_mode=False)
    except InputError as error:
        say(f"Error: {error}", "red")
        return BAD_INPUT
    except OSError as error:
        say(
            f"Error: {error.filename or 'A file'}: {error.strerror or error}. Check the path and the disk.",
            "red",
        )
        return BAD_INPUT
    except Exception as error:
        from harness.providers.failures import describe

        while isinstance(error, ExceptionGroup):
            error = error.exceptions[0]
        if in_users_file := describe(error):
            say(f"Error: {in_users_file}", "red")
            return BAD_INPUT
        if "UnicodeEncodeError" in repr(error):  # pydantic wraps it
            say(f"Error: {BAD_NAME}", "red")
            return BAD_INPUT
        if not hasattr(error, "format_message"):  # typer does not export its usage errors
            raise
        message = error.format_message()
        say(
            f"Error: {message}{'' if message.endswith(('.', '?', ')')) else '.'} See `{program} --help`.",
            "red",
        )
        return BAD_INPUT
    if status == 128 + signal.SIGINT:  # typer's word for Ctrl-C
        raise KeyboardInterrupt
    return status or 0
