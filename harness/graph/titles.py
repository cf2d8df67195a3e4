"""The plain form of a title, in which graphs store it and look it up."""

import unicodedata


def one_line(title: str) -> str:
    """The title with single spaces and composed accents."""
    return unicodedata.normalize("NFC", " ".join(title.split()))


def plain_title(title: str) -> str:
    """A wiki's title as people write it, with spaces for its underscores."""
    return one_line(title.replace("_", " "))
