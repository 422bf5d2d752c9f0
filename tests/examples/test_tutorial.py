"""The tutorial notebook runs in a real kernel."""

from pathlib import Path

import nbformat
from nbclient import NotebookClient

from tests.examples.pages import STRICT

NOTEBOOK = Path(__file__).parents[2] / "docs/tutorial.ipynb"
CHECKS = """
assert not report.faults
assert not results.failures and not own.failures
overall = results.summary()["overall"]
assert overall["surrogate"] < overall["empty"] and "lime" in overall
assert own.summary()["overall"]["surrogate"] < 1
"""


def test_the_tutorial_runs_and_shows_its_tables_and_plots(tmp_path, monkeypatch):
    monkeypatch.delenv("MPLBACKEND", raising=False)
    notebook = nbformat.read(NOTEBOOK, as_version=4)
    first, last = map(nbformat.v4.new_code_cell, (STRICT, CHECKS))
    notebook.cells = [first, *notebook.cells, last]
    NotebookClient(notebook, timeout=600, resources={"metadata": {"path": tmp_path}}).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    shown = [output.get("data", {}) for output in outputs]
    assert sum("image/png" in data for data in shown) == 4
    assert sum("<table" in data.get("text/html", "") for data in shown) == 4
    assert any(r"\begin{table}" in output.get("text", "") for output in outputs)
    assert [data for data in shown if "Warning" in data.get("text/plain", "")] == []
    assert [output.text for output in outputs if output.get("name") == "stderr"] == []
