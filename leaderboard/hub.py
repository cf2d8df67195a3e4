"""The folder as a Hugging Face dataset: the card that tells `datasets` how to load it, and the upload."""

import json
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from harness.errors import InputError
from harness.leaderboard.folder import CARD, JSON_LINES, NAMED_BY_CONTENTS, PUZZLES_JSON_LINES, STAMP
from harness.leaderboard.groups import column_of, marked
from harness.leaderboard.puzzle_tables import puzzle_tables
from harness.leaderboard.shapes import Leaderboard, PublishedEpisode, PublishedPuzzle
from harness.leaderboard.tables import escape
from harness.records import ProbeAnswer, Task

DTYPES = {"string": "string", "integer": "int64", "number": "float64", "boolean": "bool"}
LOADING = {
    "games": 'games = datasets.load_dataset(FOLDER_OR_REPO, split="train")  # one row for each game',
    **{
        name: f'{name} = datasets.load_dataset(FOLDER_OR_REPO, "{name}", split="train")'
        for name in ("results", "puzzles", "puzzle_results")
    },
}
ABOUT = f"""\
<!-- {STAMP} -->

# WikiRace leaderboard

Players get from one page to another by following links. [leaderboard.md](leaderboard.md) has the scores,
`leaderboard.json` every figure, and `index.html` a replay of each game.

```python
{{loading}}
```

`harness verify FOLDER`, from wikirace-harness, replays every game and puzzle, and recomputes every figure.
"""


class UploadError(Exception):
    """The folder is written, but the Hub does not have it."""


def card(leaderboard: Leaderboard, credits: Mapping[str, str]) -> str:
    """The column types are spelled out, since a baseline's empty replies would leave them unknown."""
    shapes: dict[str, type[BaseModel]] = {
        "games": PublishedEpisode,
        "tasks": Task,
        "puzzles": PublishedPuzzle,
        "probes": ProbeAnswer,
    }
    rows = (row for board in leaderboard.boards for row in board.rows)
    # Not the CSV: `datasets` reads every part of a folder in one format.
    paths = {
        "games": [entry.games.path for row in rows for entry in row.runs],
        "results": [JSON_LINES] if leaderboard.boards else [],
        "tasks": list(dict.fromkeys(board.tasks.path for board in leaderboard.boards)),
        "puzzles": [row.answers.path for board in leaderboard.puzzles for row in board.rows],
        "puzzle_results": [PUZZLES_JSON_LINES] if leaderboard.puzzles else [],
        "probes": [probe.answers.path for probe in leaderboard.probes],
    }
    paths = {name: files for name, files in paths.items() if files}
    first = next(iter(paths))
    configs = [
        {"config_name": name, "default": name == first, "data_files": [{"split": "train", "path": files}]}
        for name, files in paths.items()
    ]
    schemas = {name: shape.model_json_schema() for name, shape in shapes.items() if name in paths}
    infos = [{"config_name": n, "features": _column(s, s)["struct"]} for n, s in schemas.items()]
    header = {"pretty_name": "WikiRace leaderboard", "configs": configs, "dataset_info": infos}
    yaml = "".join(f"{key}: {json.dumps(value)}\n" for key, value in header.items())  # JSON is YAML too
    sources = "".join(f"\nTitles and links: {escape(credit)}\n" for credit in sorted(set(credits.values())))
    names = (f"{marked(board.suite, board.agents)}, {column_of(board)}" for board in leaderboard.boards)
    splits = "".join(f"- {escape(name)}\n" for name in names)
    splits += "".join(f"- {escape(table.title)}\n" for table in puzzle_tables(leaderboard))
    about = ABOUT.format(loading="\n".join(line for name, line in LOADING.items() if name in paths))
    return f"---\n{yaml}---\n{about}\nThe splits:\n\n{splits}{sources}"


def _column(part: dict[str, Any], schema: dict[str, Any]) -> dict[str, Any]:
    """A part of a JSON Schema, as the Hub writes its type."""
    if "$ref" in part:
        return _column(schema["$defs"][part["$ref"].rpartition("/")[2]], schema)
    if "anyOf" in part:  # the second choice is null, which every column allows
        return _column(part["anyOf"][0], schema)
    if part["type"] == "object":
        return {"struct": [{"name": name, **_column(p, schema)} for name, p in part["properties"].items()]}
    if part["type"] == "array":
        [inner] = _column(part["items"], schema).values()
        return {"list": inner}
    return {"dtype": DTYPES[part["type"]]}


def check(repo: str) -> None:
    """What can be known before any work is done."""
    from huggingface_hub import get_token
    from huggingface_hub.errors import HFValidationError
    from huggingface_hub.utils._validators import validate_repo_id

    try:
        validate_repo_id(repo)
    except HFValidationError:
        raise InputError(f"{repo!r} is no name for a dataset. Write --push-to-hub USER/NAME.") from None
    if not get_token():
        raise InputError("--push-to-hub needs a token that may write. Set HF_TOKEN, or run `hf auth login`.")


def push(repo: str, folder: Path, files: Sequence[str], card: str) -> str:
    """Upload the leaderboard's own files, and no other in the folder, in one commit. Returns its address."""
    from huggingface_hub import CommitOperationAdd, CommitOperationDelete, HfApi

    api = HfApi(endpoint=os.environ.get("HF_ENDPOINT"))
    try:
        url = api.create_repo(repo, repo_type="dataset", exist_ok=True)
        there = api.list_repo_files(url.repo_id, repo_type="dataset")
        stale = [name for name in there if NAMED_BY_CONTENTS.fullmatch(name) and name not in files]
        operations: list[CommitOperationAdd | CommitOperationDelete] = [
            *(CommitOperationAdd(name, card.encode() if name == CARD else folder / name) for name in files),
            *(CommitOperationDelete(name) for name in stale),
        ]
        api.create_commit(
            url.repo_id, operations, commit_message="Update the leaderboard", repo_type="dataset"
        )
    except Exception as error:  # the library raises its own errors, its HTTP client's and plain ones
        cause = " ".join(str(error).split())[:300] or type(error).__name__
        raise UploadError(
            f"{folder} is written, but the upload failed ({cause}). Check the token and the network, and run it again."
        ) from None
    return str(url)
