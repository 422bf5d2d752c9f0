import re
import shutil
import subprocess

import pytest

from tests.results.helpers import results_of, row, suite_rows

ODD = [r"a_b & 5% #1 $x^2$ {~} \ <|> --", "[λ=0.1] café ą 中文", "W" * 100, "some words " * 9]
FEW = {"instance": range(2)}


def many(names, **options):
    return results_of(*(r for n in names for r in suite_rows(n, 0.2, noise=0.5, **options)))


def test_the_best_is_bold_and_those_not_significantly_worse_are_underlined():
    best = suite_rows("best", 0.2, noise=0.2, axes={"dim": [2], "family": ["plane"]})
    near = [
        r | {"method": "near", "loss": r["loss"] + (0.11, -0.1)[r["instance"] % 2]} for r in best
    ]
    steady = [r | {"method": "steady", "loss": r["loss"] + 0.002} for r in best]
    ideal = [r | {"method": "ideal-slopes", "loss": 0, "kind": "reference"} for r in best]
    latex = results_of(*near, *ideal, *steady, *best).table(format="latex")
    lines = {line.split()[0]: line for line in latex.splitlines()}
    marks = {name: re.findall("textbf|underline", lines[name]) for name in lines}
    assert (marks["best"], marks["near"]) == (["textbf"] * 2, ["underline"] * 2)
    assert marks["steady"] == marks["ideal-slopes"] == []
    assert r"\label{tab:standard-100-loss-by-dim}" in latex


def test_higher_precision_is_best():
    latex = results_of(row("a", 0.1), row("b", 0.3)).table(score="precision", format="latex")
    assert r"a & \textbf{0.900}" in latex


@pytest.mark.parametrize("by", ["dim", "family"])
def test_a_whole_suite_needs_only_one_tabular(by):
    results = many(["integrated-gradients", "growing-spheres"], axes=FEW, status="error")
    assert results.table(by, format="latex").count(r"\begin{tabular}") == 1


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs TeX")
@pytest.mark.parametrize("size", [10, 12])
def test_every_table_compiles_within_five_and_a_half_inches(size, tmp_path):
    sixteen = many([f"integrated-gradients {n}" for n in range(16)], axes=FEW, status="error")
    orders = many("ab", axes={"instance": range(18)})
    orders = results_of(*(r | {"order": 1 + r["instance"] // 2} for r in orders.rows()))
    ladder = many("ab", axes=FEW | {"budget_per_dim": [3, 10, 30, 100, 300, 1000]})
    odd = many(ODD, axes=FEW | {"family": ODD})
    tables = [sixteen.table(by, format="latex") for by in ("dim", "family")]
    tables += [orders.table("order", format="latex"), ladder.table("budget", format="latex")]
    tables += [odd.table("family", score="first_regret", format="latex")]
    tables += [odd.table(compare=ODD[1:3], format="latex")]
    tables += [many("ab", suite="trained", axes=FEW).table(format="latex")]
    (tmp_path / "paper.tex").write_text(
        rf"\documentclass[{size}pt]{{article}}\usepackage{{booktabs}}\textwidth=5.5in"
        + "\\begin{document}\n"
        + "\n\\clearpage\n".join(tables)
        + "\n\\end{document}\n",
        encoding="utf-8",
    )
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "paper.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, errors="replace")
    assert done.returncode == 0, done.stdout
    assert re.findall(r"Overfull \\hbox.*", done.stdout) == []
    labels = re.findall(r"\\label{.*}", "".join(tables))
    assert len(set(labels)) == len(tables)
