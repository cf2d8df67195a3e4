"""A Hugging Face dataset in a folder.

`datasets` says which files make up the split. Our own readers stream them, because its CSV and JSON
loaders guess types, and would turn the titles `NaN` and `007` into numbers.
"""

import tempfile
from collections.abc import Iterator
from pathlib import Path

from harness.errors import InputError, require
from harness.ingest import edges
from harness.ingest.damage import reading
from harness.ingest.hints import Hints
from harness.ingest.stream import Stream
from harness.ingest.titled import Batch

SPLIT = "train"
ENDINGS = {".parquet", ".arrow", ".jsonl", ".json", ".csv", ".tsv"}


def is_data(name: str) -> bool:
    return bool(ENDINGS.intersection(Path(name).suffixes))


def files_of(folder: Path) -> list[Path]:
    """The files of the train split, or of the only one."""
    require("data", "datasets")
    import datasets

    folder = folder.resolve()
    with reading(folder), tempfile.TemporaryDirectory() as cache:
        if (folder / "state.json").exists() or (folder / "dataset_dict.json").exists():
            saved = datasets.load_from_disk(str(folder))
            parts = saved if isinstance(saved, dict) else {SPLIT: saved}
            splits = {name: [file["filename"] for file in part.cache_files] for name, part in parts.items()}
        else:
            splits = datasets.load_dataset_builder(str(folder), cache_dir=cache).config.data_files
    if SPLIT not in splits and len(splits) != 1:
        raise InputError(f"{folder} has no split named {SPLIT}. Give the file that holds the graph.")
    return [Path(file) for file in splits.get(SPLIT) or next(iter(splits.values()))]


def batches(files: list[Path], hints: Hints) -> Iterator[Batch]:
    for file in files:
        yield from edges.batches(Stream(file), hints)
