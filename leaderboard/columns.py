"""The ranked table of any kind of work, with a column for each metric. The terminal, Markdown and the site show it."""

from collections.abc import Sequence
from typing import NamedTuple

from harness.leaderboard.formats import NONE, span
from harness.leaderboard.metrics import Metric
from harness.leaderboard.scores import Figures

BLANK = (NONE, "0", "$0")


class TableRow(NamedTuple):
    rank: str
    name: str
    figures: Figures


def shown_metrics(metrics: Sequence[Metric], rows: Sequence[Figures]) -> list[Metric]:
    """The metrics that get a column after the main one. One that says nothing in any row gets none."""
    candidates = (metric for metric in metrics[1:] if metric.in_tables)
    return [metric for metric in candidates if any(metric.shown(row) not in BLANK for row in rows)]


def legend(metrics: Sequence[Metric]) -> str:
    """What the columns of these metrics mean."""
    return " ".join(f"{capitalized(metric.heading)}: {metric.meaning}" for metric in metrics)


def capitalized(heading: str) -> str:
    return heading[0].upper() + heading[1:]


def main_cells(metric: Metric, figures: Figures) -> tuple[str, str]:
    """The main figure and its interval. While games are pending, the range that it can end in and their number."""
    if figures.get("pending"):
        low, high = figures.get("success_bounds_low"), figures.get("success_bounds_high", 1)
        return NONE if low is None else span((low, high)), f"{figures['pending']:,} pending"
    low, high = (figures[f"{metric.interval_name}_{end}"] for end in ("low", "high"))
    return metric.shown(figures), f"{metric.format(low).removesuffix('%')}–{metric.format(high)}"


def cells(metrics: Sequence[Metric], rows: Sequence[TableRow]) -> tuple[list[str], list[list[str]]]:
    """The table's headings and rows, as plain text."""
    main, others = metrics[0], shown_metrics(metrics, [row.figures for row in rows])
    lines = []
    for rank, name, figures in rows:
        line = {"#": rank, "model": name}
        if "successes" in figures:
            line["won"] = f"{figures['successes']}/{figures['episodes'] + figures['pending']}"
        line[main.heading], line["95% interval"] = main_cells(main, figures)
        lines.append(line | {metric.heading: metric.shown(figures) for metric in others})
    return list(lines[0]), [list(line.values()) for line in lines]
