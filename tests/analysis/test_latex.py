import string
import subprocess
from pathlib import Path

import pytest

import harness
from harness.analysis.latex import escaped, table
from tests.support.boards import copies, edit_json, edit_lines, played, run_of

__all__ = ["copies", "played"]

pytestmark = pytest.mark.latex


def compiled(latex, packages=""):
    """The text of the PDF."""
    Path("table.tex").write_text(latex, "utf-8")
    Path("paper.tex").write_text(
        rf"\documentclass{{article}}{packages}\begin{{document}}\input{{table}}\end{{document}}"
    )
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "-no-shell-escape", "paper.tex"]
    done = subprocess.run(command, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout
    return subprocess.check_output(["pdftotext", "-layout", "paper.pdf", "-"], encoding="utf-8")


@pytest.mark.parametrize("packages", ["", r"\usepackage{graphicx}"])
def test_every_table_compiles_with_its_figures(copies, packages):
    harness.run("random", suite="ring", max_steps=30, max_links=3, progress=False)
    harness.puzzles("random", suite="foldoc", size=6, progress=False)
    edit_json(run_of("oracle") / "run.json", lambda run: run.update(label=r"[1]\input{gone}%"))
    edit_lines(run_of("gpt") / "episodes.jsonl", lambda rows: rows.pop())
    tables = harness.load("runs")
    text = compiled("".join(map(tables.latex, ["results", "effects", "puzzles"])), packages)
    for expected in (r"[1]\input{gone}%", "100 [75.8, 100]", "1 pending", "30 vs 5", "First try"):
        assert expected in text
    assert "Type 3" not in subprocess.check_output(["pdffonts", "paper.pdf"], text=True)
    assert ("Overfull" in Path("paper.log").read_text("latin-1")) == (not packages)


def test_names_stay_text():
    names = [*(f"{sign}a{sign}{sign}" for sign in string.punctuation), "São Paulo, Łódź, Tromsø, naïve", "?`"]
    kept = [r"<b>$x$|[a](b) --- \end{table} #1 & 5%", 'say "no"']
    text = compiled(table("Names", ["Name"], [[escaped(name)] for name in [*names, *kept, "模型\n\nx"] * 2]))
    for expected in [*kept, r"[U+6A21][U+578B]\n\nx"]:
        assert text.count(expected) == 2
