"""harness provider"""

import os
from typing import Annotated, Any

from typer import Argument

from harness.calls.conformance import check_provider
from harness.cli import flags
from harness.cli.shell import INCOMPLETE, new_app
from harness.engine.background import run_in_background
from harness.errors import InputError
from harness.players import plugins
from harness.players.lookup import BASELINES, key_values, look_up
from harness.players.ready import ready_players
from harness.providers.base import Provider
from harness.providers.presets import PRESETS
from harness.providers.registry import ADAPTERS, adapter_class
from harness.terminal import console, plain, table

app = new_app("List the providers, or check an adapter.")

CONSTRAINTS = {
    "json_schema": "JSON schema",
    "json_object": "JSON only; checked",
    "grammar": "grammar",
    "none": "none; checked",
}
MARKS = {True: ("pass", "green"), False: ("FAIL", "red"), None: ("note", "yellow")}


@app.command("list")
def list_providers() -> None:
    """Each provider, its key, and how it holds a model to the links on offer."""
    rows = [_row(name, adapter_class(name)) for name in ADAPTERS]
    players = list(BASELINES)
    for name, point in plugins.entry_points().items():
        try:
            kind = plugins.from_entry_point(point).code
        except InputError as error:
            rows.append((name, "", str(error)))
            continue
        if issubclass(kind, Provider):
            rows.append(_row(name, kind))
        else:
            players.append(name)
    out = console()
    out.print(table(("provider", "key", "constraint"), rows, left=(0, 1, 2)), soft_wrap=False)
    out.print(plain(f"\nWrite a model as PROVIDER/MODEL. Players that need none: {', '.join(players)}."))


def _row(name: str, kind: type[Provider]) -> tuple[str, str, str]:
    preset = PRESETS.get(name)
    variable = (preset or kind).key_variable
    unset = "optional" if preset and preset.self_hosted else "not set"
    state = "set" if os.getenv(variable or "") else unset
    return name, f"{variable} ({state})" if variable else "none", CONSTRAINTS[(preset or kind).constraint]


@app.command()
@flags.with_flags(only=("base_url", "options"))
def check(
    model: Annotated[str, Argument(metavar="MODEL", help="As for `harness run --model`.")], **given: Any
) -> int:
    """Run the checks that every adapter must pass. They take about five small calls, which are billed."""
    [player] = ready_players(
        [look_up(model)], key_values(given["options"] or []), {"base_url": given["base_url"]}
    )
    if player.provider is None:
        raise InputError(f"{model} asks no model, so there is no adapter to check. Name a model.")
    return 0 if run_in_background(_report(player.provider)) else INCOMPLETE


async def _report(provider: Provider) -> bool:
    out, passed = console(), True
    async for finding in check_provider(provider):
        out.print(plain(*MARKS[finding.passed]) + plain(f"  {finding.check:<15} {finding.detail}"))
        passed &= finding.passed is not False
    return passed
