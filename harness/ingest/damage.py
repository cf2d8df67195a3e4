"""A file that is cut short or corrupt is an error, never a smaller graph."""

import lzma
import sqlite3
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from xml.etree.ElementTree import ParseError

from harness.errors import InputError

# What the standard library, numpy and pyarrow raise for a file that is not what it seems.
DAMAGE = (
    EOFError,
    OSError,
    ValueError,
    KeyError,
    RuntimeError,
    ParseError,
    lzma.LZMAError,
    sqlite3.Error,
    tarfile.TarError,
    zipfile.BadZipFile,
    zlib.error,
)
CHECK_ENDING = "It is cut short or corrupt, or has the wrong ending: get a whole copy, or rename it."


class DamagedError(InputError):
    """A file is cut short or corrupt. If it was downloaded, it is not worth keeping."""


@contextmanager
def reading(place: object, fix: str = "It is cut short or corrupt: get a whole copy.") -> Iterator[None]:
    """Turn a library's complaint about a file into a `DamagedError`."""
    try:
        yield
    except DAMAGE as error:
        if isinstance(error, OSError) and error.errno and error.filename:  # the system's refusal, not damage
            raise
        cause = " ".join(str(error).split())[:200] or type(error).__name__
        raise DamagedError(f"Could not read {place} ({cause}). {fix}") from None
