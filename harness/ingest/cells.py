"""From the regular rows of a dump, which a program wrote, to typed columns of pyarrow."""

from collections.abc import Mapping
from typing import Any

import pyarrow as pa
from pyarrow import csv

from harness.graph.redirects import ArrowTable

Array = Any  # of pyarrow


def parse_block(
    block: bytes, width: int, columns: Mapping[str, tuple[int, Any]], **dialect: Any
) -> ArrowTable:
    """Parse rows of `width` cells. `columns` gives the place and the type of those that are wanted.

    No text is ever null: `NULL` and `NaN` are titles.
    """
    names = [f"unused {place}" for place in range(width)]
    for name, (place, _) in columns.items():
        names[place] = name
    return csv.read_csv(
        pa.py_buffer(block),
        csv.ReadOptions(column_names=names, use_threads=False, block_size=len(block) + 1),
        csv.ParseOptions(**dialect),
        csv.ConvertOptions(
            column_types={name: kind for name, (_, kind) in columns.items()},
            include_columns=list(columns),
            null_values=[],
        ),
    )
