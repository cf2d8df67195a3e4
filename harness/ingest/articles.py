"""The prose of Wikispeedia's articles, which are web pages as a text browser prints them.

Nothing marks a paragraph but its layout: it opens a block, is indented by three spaces, fills its lines, and
ends as a sentence does. Headings, infoboxes, tables, lists and captions each fail one of these.
"""

import re
from collections.abc import Sequence

HEADER = re.compile(r"^2007 Schools Wikipedia Selection\.", re.MULTILINE)
FOOTER = '\n   Retrieved from "'
INDENTED = re.compile(r" {3}\S")
SENTENCE_END = re.compile(r"""[.!?:]['"”’)\] ]*$""")
FOOTNOTE_MARK = re.compile(r"(?<=[.,;:!?\"”])(?: ?\^ ?\[?\d+\]?)+|\^ ?\[[^\]]*\]")
NOT_PROSE = re.compile(
    r"[\^*†]|CAPTION:|Image:|Main articles?:|See also\b|(Please n|N)ote:|This is a (featured|spoken|good) "
)
SPACE_BEFORE_LINK = re.compile(r'(?<=[(\[“]) +|(?<=[ (]") +(?=\w)')
FULL_LINE = 70  # characters, with the word that no longer fitted; the browser broke lines at about 74
MIN_WORDS = 6


def is_article(text: str) -> bool:
    return HEADER.search(text, 0, 1000) is not None


def prose(article: str) -> str:
    blocks = re.split(r"\n\s*\n", article.partition(FOOTER)[0])
    text = " ".join(filter(None, (_paragraph(block.splitlines()) for block in blocks)))
    return SPACE_BEFORE_LINK.sub("", text)


def _paragraph(lines: Sequence[str]) -> str:
    """The paragraph that opens a block, if any. A picture or a list may follow it without a blank line."""
    lines = _before_picture(lines)
    count = 0
    while count < len(lines) and INDENTED.match(lines[count]):
        if count and len(lines[count - 1]) + 1 + len(lines[count].split()[0]) < FULL_LINE:
            break
        count += 1
    words = " ".join(lines[:count]).split()
    text = FOOTNOTE_MARK.sub("", " ".join(words))
    is_caption = " ".join(" ".join(lines).split()).count(" ".join(words[:MIN_WORDS])) > 1 and count < 6
    is_sentence = len(words) >= MIN_WORDS and SENTENCE_END.search(text) and not NOT_PROSE.match(text)
    is_table = any("    " in line.strip() for line in lines[:count])
    return text if is_sentence and not (is_caption or is_table) else ""


def _before_picture(lines: Sequence[str]) -> Sequence[str]:
    """The lines above a picture, which is its caption, the word Enlarge, and as a rule its caption again."""
    bare = [line.strip() for line in lines]
    if "Enlarge" not in bare:
        return lines
    place = bare.index("Enlarge")
    again = " ".join(bare[place + 1 :])
    return lines[: next((n for n in range(place) if again.startswith(" ".join(bare[n:place]))), 0)]
