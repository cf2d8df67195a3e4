"""The look of the report's figures: SVG that takes its colours from the page."""

import io
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any
from xml.etree import ElementTree

from harness.leaderboard.formats import visible

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from matplotlib.ticker import FuncFormatter

# The light theme of the site's style.css. On a page each becomes its variable, and so follows the dark theme.
THEME = {
    "ink": "#1b1d22",
    "muted": "#626772",
    "line": "#dfdfd8",
    "card": "#fffffe",
    "wash": "#f0f0eb",
    "accent": "#1f5fc4",
}
INK, MUTED, LINE, CARD, WASH, ACCENT = THEME.values()
FONTS = "Inter, system-ui, 'Segoe UI', Helvetica, Arial, 'DejaVu Sans', sans-serif"
STYLE: dict[str, Any] = {
    "svg.fonttype": "none",
    "text.parse_math": False,
    "font.size": 9,
    "font.family": "sans-serif",
    "font.sans-serif": ["DejaVu Sans"],  # wide, so that any font of the page fits the layout
    "text.color": INK,
    "figure.facecolor": CARD,
    "axes.facecolor": "none",
    "axes.edgecolor": LINE,
    "axes.labelcolor": MUTED,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 9.5,
    "axes.titleweight": "bold",
    "axes.titlelocation": "left",
    "axes.axisbelow": True,
    "axes.grid": True,
    "axes.grid.axis": "y",
    "grid.color": LINE,
    "grid.linewidth": 0.6,
    "xtick.color": LINE,
    "ytick.color": LINE,
    "xtick.labelcolor": MUTED,
    "ytick.labelcolor": MUTED,
    "legend.frameon": False,
    "lines.linewidth": 1.8,
    "lines.markersize": 4,
    "figure.constrained_layout.use": True,
    "figure.constrained_layout.h_pad": 0.06,
    "figure.constrained_layout.w_pad": 0.06,
}


@contextmanager
def styled() -> Iterator[None]:
    """Figures are made and saved inside this, whatever the user's own matplotlib settings."""
    from matplotlib import style

    with style.context(["default", STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently")  # the browser sets the text
        yield


def svg_of(figure: "Figure", name: str) -> str:
    """A file of its own, with the same bytes every time. `name` keeps its ids apart from other figures'."""
    from matplotlib import rc_context

    file = io.StringIO()
    with rc_context({"svg.hashsalt": name}):
        figure.savefig(file, format="svg", metadata=dict.fromkeys(["Date", "Creator", "Format", "Type"]))
    svg = file.getvalue()
    # Only inside tags: the text between them may be a title.
    return re.sub(
        r"<[^>]+>", lambda tag: tag[0].replace("'DejaVu Sans', sans-serif", FONTS), svg[svg.index("<svg") :]
    )


def pdf_of(figure: "Figure") -> bytes:
    """After `svg_of`. It has the same bytes every time, and its text as outlines.

    Publishers refuse matplotlib's Type 3 fonts, and embedding TrueType takes a second for each figure.
    """
    from matplotlib.patheffects import Normal
    from matplotlib.text import Text

    figure.set_layout_engine("none")  # It keeps the layout that `svg_of` found.
    for text in figure.findobj(Text):
        text.set_path_effects([Normal()])
    file = io.BytesIO()
    figure.savefig(file, format="pdf", metadata=dict.fromkeys(["CreationDate", "Creator", "Producer"]))
    return file.getvalue()


def inline(svg: str, title: str) -> str:
    """For a page, in its colours."""
    root = ElementTree.fromstring(svg)
    variables = {colour: f"var(--{name})" for name, colour in THEME.items()}
    for element in list(root.iter()):
        element.tag, element.tail = element.tag.rpartition("}")[2], None
        element.attrib = {key.rpartition("}")[2]: " ".join(value.split()) for key, value in element.items()}
        element[:] = [child for child in element if not child.tag.endswith("}style")]
        if style := element.get("style"):
            style = re.sub(r"font-family: [^;]*;? ?", "", style)
            element.set("style", re.sub(r"#\w{6}", lambda match: variables.get(match[0], match[0]), style))
        if element.tag == "g":
            element.attrib.pop("id", "")  # Every figure has the same ones.
    root.attrib = {"viewBox": root.attrib["viewBox"], "role": "img", "aria-label": title}
    return ElementTree.tostring(root, encoding="unicode")


def percents() -> "FuncFormatter":
    from matplotlib.ticker import FuncFormatter

    return FuncFormatter(lambda share, _: f"{round(100 * share, 3):g}%")


def short(text: str, width: int = 40, tail: int = 0) -> str:
    """One line, of which the last `tail` characters are kept: model names differ at their ends."""
    text = visible(" ".join(text.split()))
    return text if len(text) <= width else f"{text[: width - tail - 1].rstrip()}…{text[len(text) - tail :]}"
