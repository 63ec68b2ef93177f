import re
import shutil
import subprocess

import pytest
from invented import KINDS_OF_ARMS, designed, paper, row, study

from bandsweep.dashboards.prose.paragraph import methods
from bandsweep.dashboards.tables.kinds import View
from bandsweep.dashboards.writers.latex import escape
from bandsweep.dashboards.writers.render import render


@pytest.fixture
def typeset(tmp_path, absent):
    """Compiles a body that must fit its page and column, and returns the text of the PDF."""
    for program in ("pdflatex", "pdftotext"):
        if not shutil.which(program):
            absent(program)

    def compile(body, options="twocolumn", preamble=""):
        (tmp_path / "paper.tex").write_text(
            rf"\documentclass[{options}]{{article}}\usepackage{{booktabs,graphicx}}{preamble}"
            f"\n\\begin{{document}}\n{body}\\end{{document}}\n"
        )
        command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "paper"]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, errors="replace")
        assert done.returncode == 0, done.stdout[-2000:]
        assert "Overfull" not in done.stdout and "too large" not in done.stdout, done.stdout
        command = ["pdftotext", "-layout", "paper.pdf", "-"]
        return " ".join(subprocess.check_output(command, cwd=tmp_path, text=True).split())

    return compile


@pytest.mark.parametrize("options", ["onecolumn", "twocolumn"])
def test_every_table_compiles_and_fits(typeset, stored, options):
    big = paper(models=["resnet18", "resnet34", "resnet50", "vgg16"])
    parts = [render([each], kind, "latex") for each in (stored[1], big) for kind in KINDS_OF_ARMS]
    parts += [render([big], kind, "latex", published=True) for kind in KINDS_OF_ARMS[:-1]]
    view = View("1D-SFD", ["accuracy", "train_loss"])
    parts += [render([big], kind, "latex", view=view) for kind in ("results", "overall")]
    printed = typeset("\\clearpage\n".join(parts), options)
    assert all(run.id[:9] in printed for each in big.rows for run in each.runs)
    assert "PARTIAL" in printed and "V16 + 1D-SWD" in printed


@pytest.mark.parametrize(("preamble", "mark"), [("", "√"), (r"\usepackage{amssymb}", "[✓X]")])
def test_check_marks_need_no_other_package(typeset, preamble, mark):
    record = designed(["a_b & c", r"\checkmark"], lambda on, seed: len(on) + seed**2 * len(on))
    printed = typeset(render([record], "components", "latex"), preamble=preamble)
    assert len(re.findall(mark, printed)) == 4 and "Main effect" in printed


def test_names_show_as_typed(typeset):
    names = ["a_b & 50% #1", r"[x] \input{y} $z$", "*<b>x</b> | a--b", "Größe à é", 'q"~^']
    record = study(*(row(name, [1.0, 2.0 + i]) for i, name in enumerate([*names, "中 λ\n😀"])))
    body = render([record], "results", "latex", caption="my_caption") + escape(methods(record))
    assert "[U+4E2D]" in typeset(body)
    # In T1 the underscore and accented letters are glyphs, which pdftotext can read back.
    printed = typeset(body, preamble=r"\usepackage[T1]{fontenc}\usepackage{lmodern}")
    for typed in [*names, "my_caption", "95% CI"]:
        assert typed in printed
