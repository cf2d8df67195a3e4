"""Write the manual's page on commands and flags, from the code that declares them."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from harness.cli import COMMANDS
from harness.cli.shell import command_of

PAGE = Path(__file__).parent.parent / "docs" / "reference" / "commands.md"
OPENING = """\
<!-- Written by scripts/write_commands.py -->

# Commands

A flag is explained under the first command that takes it. Its default is in brackets.
Results go to stdout, and progress to stderr.

| Exit status | Meaning |
|---|---|
| 0 | Done |
| 1 | Games are pending and can be resumed, or a check has failed |
| 2 | Bad input |
| 3, 4 | The verdicts of [`compare --fail-if-worse`](../guides/catch-a-regression.md) |
"""


def commands() -> Iterator[tuple[str, Any]]:
    for name in COMMANDS:
        command = command_of(name)
        subcommands = getattr(command, "commands", {"": command})
        yield from ((f"harness {name} {word}".strip(), each) for word, each in subcommands.items())


def row_of(parameter: Any) -> str:
    names = ", ".join(name for name in parameter.opts + parameter.secondary_opts if name.startswith("-"))
    usage = " ".join(filter(None, [names, parameter.metavar]))
    cells = (f"`{usage}`", parameter.help or "")
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


def page() -> str:
    sections, explained = [OPENING], set()
    for name, command in commands():
        flags = [
            each for each in command.params if each.opts[0].startswith("-") and row_of(each) in explained
        ]
        rows = [row_of(each) for each in command.params if each not in flags]
        explained.update(rows)
        sections += [f"## {name}\n", " ".join(command.help.split()) + "\n"]
        if rows:
            sections.append("\n".join(["| Argument | Meaning |", "|---|---|", *rows, ""]))
        if flags:
            sections.append(f"It also takes {', '.join(f'`{each.opts[0]}`' for each in flags)}.\n")
    return "\n".join(sections)


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
