import subprocess
import sys

from xaibench.studies.breast_cancer import FIGURES


def test_it_finds_the_exact_top_50_draws_three_figures_and_overwrites_nothing(tmp_path):
    command = [sys.executable, "-m", "xaibench", "reproduce", "breast-cancer", "--out", tmp_path]
    first = subprocess.run(command, capture_output=True, text=True, check=True)
    rows = {line.split()[0]: line.split()[1:] for line in first.stdout.splitlines()[3:]}
    assert rows["dfest-plus"][:3] == ["0.000", "50", "50"]
    assert int(rows["dfest-plus"][3]) < 10_000
    assert float(rows["lime"][0]) > 0
    assert "Warning" not in first.stderr
    assert all((tmp_path / name).read_bytes().startswith(b"\x89PNG") for name in FIGURES)
    assert subprocess.run(command, capture_output=True).returncode == 2
