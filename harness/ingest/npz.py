"""The LLM-WikiRace benchmark's layout: compressed rows by raw page id, and a title for each page."""

import gzip
import shutil
import tempfile
import zipfile

import numpy as np
from numpy.typing import NDArray

from harness.graph.build import Draft
from harness.graph.gather import Dropped, IdTable, LinkCollector, distinct_titles
from harness.graph.titles import plain_title
from harness.ingest.bundle import Bundle
from harness.ingest.json_rows import JSON
from harness.ingest.stream import MAX_UNPACKED_BYTES, check_size

LINKS, TITLES = "wiki_graph_sparse_filtered.npz", "id_to_title_filtered.json.gz"
MAX_TITLES_BYTES = 1 << 30


def read_graph(bundle: Bundle, dropped: Dropped | None = None) -> tuple[Draft, NDArray[np.int64]]:
    """The graph with dense ids, and the raw id of each page."""
    dropped = dropped or Dropped()
    with bundle.open(TITLES) as file, gzip.open(file) as unpacked:
        text = unpacked.read(MAX_TITLES_BYTES + 1)
        if len(text) > MAX_TITLES_BYTES:
            raise ValueError(f"it unpacks to over {MAX_TITLES_BYTES >> 30} GiB, the limit")
        named = JSON.decode(text.decode("utf-8-sig"))
        if not isinstance(named, dict) or not named:
            raise ValueError("it maps no id to a title")
        by_id = {int(raw): str(title).encode(errors="replace").decode() for raw, title in named.items()}
        raw_ids, pages = np.array(sorted(by_id)), IdTable()
        pages[raw_ids] = np.arange(len(raw_ids))
    titles = distinct_titles([plain_title(by_id[raw]) for raw in raw_ids.tolist()], raw_ids)

    with bundle.open(LINKS) as file, tempfile.TemporaryFile() as copy:
        shutil.copyfileobj(file, copy)  # numpy seeks, which is slow inside a zip
        unpacked_size = sum(member.file_size for member in zipfile.ZipFile(copy).infolist())
        check_size(LINKS, unpacked_size, MAX_UNPACKED_BYTES)
        copy.seek(0)
        with np.load(copy, allow_pickle=False) as arrays:
            offsets, columns = arrays["row_ptr"], arrays["col_indices"]
        shaped = offsets.ndim == columns.ndim == 1 and offsets.dtype.kind in "iu" and len(offsets) > 0
        if not shaped or offsets[0] != 0 or offsets[-1] != len(columns) or (offsets[1:] < offsets[:-1]).any():
            raise ValueError("its arrays do not fit together")
        rows = np.flatnonzero(offsets[1:] != offsets[:-1])
        sources = np.repeat(pages[rows], (offsets[rows + 1] - offsets[rows]).astype(np.int64))
        targets = pages[columns]
    keep = (sources >= 0) & (targets >= 0)
    dropped.links["to or from an id without a title"] += int((~keep).sum())
    links = LinkCollector(dropped)
    links.add(sources[keep], targets[keep])
    return Draft(titles, links.matrix(len(titles))), raw_ids
