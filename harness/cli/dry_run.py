"""What `--dry-run` prints."""

import json
from collections.abc import Sequence

from harness.preview import Calls, Preview
from harness.terminal import console, dollars, plain


def print_previews(previews: Sequence[Calls], as_json: bool) -> None:
    if as_json:
        print(json.dumps({"dry_run": [found.model_dump(mode="json") for found in previews]}, indent=2))
        return
    out = console()
    for found in previews:
        out.print(plain(f"{found.model} on {found.suite}", "bold"))
        if isinstance(found, Preview):
            games = ", ".join(f"{count:,} {split}" for split, count in found.games.items())
            out.print(plain(f"Games to play: {games} ({found.done:,} done), into {found.run}"))
            for game in found.first_games:
                out.print(plain(f"  {game}"))
        if found.prompt is not None:
            out.print("\nFirst prompt:", style="bold")
            out.print(plain(found.prompt))
            out.print("\nSchema:", style="bold")
            out.print(
                plain(json.dumps(found.json_schema, ensure_ascii=False) if found.json_schema else "none")
            )
        cost = " to ".join(dict.fromkeys(map(dollars, found.cost_usd))) if found.cost_usd else "unknown"
        out.print(f"\nCost: {cost}", style="bold")
        for assumption in found.assumptions:
            out.print(f"  {assumption}")
        out.print()
