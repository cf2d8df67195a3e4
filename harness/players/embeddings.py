"""Embeddings of titles, kept on disk by graph and model. With a warm cache, torch is never imported."""

import logging
import sqlite3
from collections.abc import Sequence
from contextlib import closing
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from harness.errors import InputError, require
from harness.files import home
from harness.providers.local.checkpoint import folder_revision
from harness.records import digest

log = logging.getLogger(__name__)

DEFAULT_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
MANY = 500  # titles, whose embedding takes long enough to be announced

Vectors = NDArray[np.float32]


def model_name(model: str) -> str:
    """The name that a run stores. A folder goes by its name and its contents, so that no local path is stored."""
    folder = Path(model).expanduser()
    if folder.is_dir():
        return f"{folder.resolve().name}@{folder_revision(folder)[:12]}"
    return model if "/" in model else f"sentence-transformers/{model}"


class Embeddings:
    """The vectors of one graph's titles under one model, computed when they are first asked for."""

    def __init__(self, graph_hash: str, model: str = DEFAULT_MODEL) -> None:
        self._model = model
        self._path = (
            home() / "cache" / graph_hash[:16] / f"embeddings-{digest(model_name(model))[:16]}.sqlite"
        )
        self._known: dict[str, Vectors] = {}

    def of(self, titles: Sequence[str]) -> Vectors:
        """A row of length 1 for each title."""
        if missing := [title for title in titles if title not in self._known]:
            try:
                self._fetch(missing)
            except sqlite3.DatabaseError as error:
                raise InputError(f"The cache {self._path} can't be used ({error}). Delete it.") from None
        return np.array([self._known[title] for title in titles])

    def _fetch(self, titles: list[str]) -> None:
        self._path.parent.mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(self._path, timeout=60)) as cache:
            cache.execute("PRAGMA synchronous = NORMAL")
            cache.execute("CREATE TABLE IF NOT EXISTS vectors (title TEXT PRIMARY KEY, vector BLOB)")
            for title in titles:
                for (vector,) in cache.execute("SELECT vector FROM vectors WHERE title = ?", [title]):
                    self._known[title] = np.frombuffer(vector, "<f4")
            if new := [title for title in dict.fromkeys(titles) if title not in self._known]:
                encoder = self._encoder
                if len(new) > MANY:
                    log.info("Embedding %s titles. They are kept for next time.", f"{len(new):,}")
                vectors = encoder.encode(new, batch_size=128, normalize_embeddings=True).astype("<f4")
                self._known.update(zip(new, vectors, strict=True))
                with cache:
                    rows = [(title, self._known[title].tobytes()) for title in new]
                    cache.executemany("INSERT OR IGNORE INTO vectors VALUES (?, ?)", rows)

    @cached_property
    def _encoder(self) -> Any:
        require("local", "sentence_transformers")
        import transformers
        from sentence_transformers import SentenceTransformer

        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        folder = Path(self._model).expanduser()
        try:
            return SentenceTransformer(str(folder) if folder.is_dir() else model_name(self._model))
        except (OSError, ValueError) as error:
            cause = str(error).strip().partition("\n")[0]
            raise InputError(f"Could not load {self._model} ({cause}). Check -o embedding_model.") from None
