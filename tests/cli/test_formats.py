"""Each command takes every format that its help lists."""

import re

import pytest
from typer.testing import CliRunner

from xaibench.cli import app
from xaibench.cli.parsing import Format

LISTED = re.findall(r"\w+", Format.__metadata__[0].help.replace(" or ", " "))
RUN = "run random --families plane --dims 2 --instances 1 --jobs 0"


@pytest.mark.parametrize("format", LISTED)
def test_run_and_show_print_the_same_table(format, tmp_path):
    ran = CliRunner().invoke(app, [*RUN.split(), "--out", str(tmp_path), "--format", format])
    shown = CliRunner().invoke(app, ["show", str(tmp_path), "--format", format])
    assert (ran.exit_code, shown.exit_code) == (0, 0)
    assert "random" in ran.stdout
    assert ran.stdout == shown.stdout
