import csv
import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
from matplotlib.image import imread

from xaibench.cli import main

SMALL = ("--dims", "4,2,4", "--repeats", "3")
PAGE = Path(__file__).parents[2] / "docs" / "reproduce-table.md"


@pytest.fixture
def table(monkeypatch, capsys):
    def call(*options):
        monkeypatch.setattr(sys, "argv", ["xaibench", "reproduce", "table", *map(str, options)])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, *capsys.readouterr()

    return call


def test_a_real_process_prints_json_and_saves_the_chart(tmp_path):
    folder = tmp_path / "new" / "results [1]"
    command = [sys.executable, "-m", "xaibench", "reproduce", "table", *SMALL]
    done = subprocess.run([*command, "--format", "json", "--out", folder], capture_output=True)
    assert done.returncode == 0, done.stderr
    records = json.loads(done.stdout)
    assert [record["dim"] for record in records] == [2, 4]
    for field in ("dfest_loss", "lime_loss", "random_loss", "dfest_queries", "dfest_seconds"):
        assert records[0][field] > 0
    assert json.loads((folder / "table.json").read_bytes()) == records
    assert "| DFEST | 2 | 0.167 |" in (folder / "table.md").read_text(encoding="utf-8")
    assert imread(folder / "loss.png").std() > 0


def test_disagreement_is_said_plainly_and_is_no_failure(table):
    status, out, _ = table(*SMALL)
    assert status == 0
    assert re.search(r"DFEST +2 +0\.167 +3\.\d+ +3\.\d+–3\.\d+ +no, below", out)
    assert re.search(r"LIME +2 +3\.3125 +3\.250 +3\.250–3\.250 +no, above +5,000", out)
    assert "lies outside it for DFEST at d = 2" in out
    assert re.search(r"\n *2 +8 of 8 +4\d\.\d\d%", out)


def test_csv_holds_the_same_records_as_json(table):
    rows = list(csv.DictReader(table(*SMALL, "--format", "csv")[1].splitlines()))
    records = json.loads(table(*SMALL, "--format", "json")[1])
    for row, record in zip(rows, records, strict=True):
        assert list(row) == list(record)
        assert all(row[name] == str(record[name]) for name in row if "seconds" not in name)


def test_latex_has_two_tables_and_no_bare_percent_sign(table):
    out = table(*SMALL, "--format", "latex")[1]
    assert out.count(r"\begin{tabular}") == 2
    assert re.search(r"\d\\%", out)
    assert not re.search(r"\d%", out)


def test_the_page_holds_the_headers_and_dfest_rows_that_the_command_prints(table):
    lines = table("--dims", "2,4,8,16", "--format", "markdown")[1].splitlines()
    headers = [line for line in lines if line.startswith(("| method |", "| d |"))]
    untimed = [line.rsplit("|", 3)[0] for line in lines if line.startswith("| DFEST |")]
    assert (len(headers), len(untimed)) == (2, 4)
    page = PAGE.read_text(encoding="utf-8")
    assert [line for line in headers + untimed if line not in page] == []


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--dims", "2,3"), "Unknown dimension 3: choose from 2, 4, 8, 16, 32, 64, 128."),
        (("--dims", "two"), "--dims takes whole numbers"),
        (("--dims", ","), "at least one dimension"),
        (("--repeats", "0"), "repeats must be a whole number from 1 to 1,000"),
        (("--repeats", "1001"), "repeats must be"),
        (("--seed", "-1"), "seed must be"),
        (("--format", "yaml"), "choose from table, markdown, latex, html, csv, json"),
    ],
)
def test_a_wrong_call_is_refused_before_any_work(table, tmp_path, options, message):
    status, out, err = table(*options, "--out", tmp_path / "out")
    assert (status, out) == (2, "")
    assert message in err
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("name", ["table.json", "table.md", "loss.png"])
def test_earlier_files_are_never_replaced(table, tmp_path, name):
    (tmp_path / name).write_text("mine")
    for target, message in ((tmp_path, f"already holds {name}"), (tmp_path / name, "Cannot make")):
        status, out, err = table(*SMALL, "--out", target)
        assert (status, out) == (2, "")
        assert message in err
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [(name, "mine")]


def test_other_files_in_the_folder_are_left_alone(table, tmp_path):
    (tmp_path / "notes.md").write_text("mine")
    assert table("--dims", "2", "--repeats", "1", "--out", tmp_path)[0] == 0
    assert (tmp_path / "notes.md").read_text() == "mine"
    assert len(list(tmp_path.iterdir())) == 4
