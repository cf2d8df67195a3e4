"""Formats that people publish and the harness does not read, so that an error can name them."""

import re

from harness.errors import InputError
from harness.ingest.stream import Stream

STARTS = {
    "a web page": rb"(?i)<(!doctype html|html)",
    "GEXF": rb"(?s)(<\?xml.{,500})?<gexf",
    "MediaWiki's XML export": rb"(?s)(<\?xml.{,500})?<mediawiki",
    "XML": rb"<\?xml",
    "RDF": rb"@prefix |<https?://\S+> <",
    "GML": rb'(Creator ".*\s+)?(Version .*\s+)?graph\s*\[',
    "Graphviz's DOT": rb"(strict )?(di)?graph( \S+)?\s*\{",
    "a Pajek network": rb"(?i)\*(vertices|network) ",
    "a Matrix Market file": rb"%%MatrixMarket",
    "NetworKit's binary format": rb"nkbg\d",
    "a NumPy array": rb"\x93NUMPY",
    "a pickle": rb"\x80[\x02-\x05]",
    "a spreadsheet, or an archive without its ending": rb"PK\x03\x04|\xd0\xcf\x11\xe0",
}


def refuse_other_formats(stream: Stream) -> None:
    start = stream.head.removeprefix(b"\xef\xbb\xbf").lstrip()
    for name, pattern in STARTS.items():
        if re.match(pattern, start):
            raise InputError(
                f"{stream.path} is {name}, which the harness does not read. Save its rows as CSV, TSV or JSON."
            )
