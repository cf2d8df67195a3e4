"""Tables that pdfLaTeX compiles with no package, whatever the names in them."""

import re
import unicodedata
from collections.abc import Sequence

from harness.leaderboard.formats import visible

MOST_ROWS = 40  # A table can't break across pages.
SIGNS = {
    **{sign: f"\\{sign}" for sign in "#%&_{}"},
    "$": r"{\char36}",  # The usual command may bring in a bitmap font, which publishers refuse.
    **{sign: f"{{{sign}}}" for sign in "[*"},  # At the start of a row, they would belong to the line break.
    **{sign: rf"\texttt{{\char{ord(sign)}}}" for sign in '"`'},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    **{sign: sign for sign in "ßæÆøØœŒłŁ–—‘’“”…"},
}
ACCENTS = dict(
    zip(
        "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327",
        "`'^~=u.\"rHvc",
        strict=True,
    )
)
FRAME = r"""\begin{table}[htbp]
\centering\small\setlength{\tabcolsep}{4pt}
%% With booktabs the rules look better, and with graphicx a wide table shrinks to fit.
\providecommand{\toprule}{\hline}\providecommand{\midrule}{\hline}\providecommand{\bottomrule}{\hline}
\providecommand{\resizebox}[3]{#3}
\caption{%(caption)s}
\smallskip
\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%%
\begin{tabular}{%(alignment)s}
\toprule
%(head)s
\midrule
%(body)s
\bottomrule
\end{tabular}}
\end{table}
"""


def escaped(text: str) -> str:
    """A character that LaTeX's own fonts lack is written as its code point."""
    written = "".join(map(_character, unicodedata.normalize("NFC", visible(text))))
    return re.sub(r"([-',])(?=\1)", r"\1{}", written)  # Doubled, these would join into another sign.


def _character(character: str) -> str:
    if character in SIGNS or character.isascii():
        return SIGNS.get(character, character)
    letter, *marks = list(unicodedata.normalize("NFD", character))
    if letter.isascii() and letter.isalpha() and len(marks) == 1 and marks[0] in ACCENTS:
        base = r"\i" if letter == "i" else letter
        return f"\\{ACCENTS[marks[0]]}{{{base}}}"
    return f"{{[U+{ord(character):04X}]}}"


def table(caption: str, head: Sequence[str], rows: Sequence[Sequence[str]], left: int = 1) -> str:
    """All arguments are LaTeX already. The first `left` columns hold text, and the others numbers."""
    return "\n".join(
        FRAME
        % {
            "caption": "Continued." if start else caption,
            "alignment": "l" * left + "r" * (len(head) - left),
            "head": _line(head),
            "body": "\n".join(map(_line, rows[start : start + MOST_ROWS])),
        }
        for start in range(0, len(rows), MOST_ROWS)
    )


def _line(cells: Sequence[str]) -> str:
    return " & ".join(cells) + r" \\"
